#include "runtime/measure/verify.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/measure/direct_sum.hpp"
#include "runtime/reference/compare.hpp"
#include "runtime/reference/random.hpp"

namespace heddle::measure {
namespace {

using reference::Positions;

constexpr unsigned char kOtherPoison = 0x5a;
/// Samples come in runs of neighbours, which mostly depend on the same input.
constexpr int64_t kRunLength = 8;
constexpr int64_t kInputBudget = 1 << 15;

Positions sample_of(const Problem& problem) {
  int64_t inputs_per_run = 1;
  for (const spec::Op& op : problem.pipeline().ops) {
    if (const auto* transform = std::get_if<spec::Transform>(&op.action)) {
      inputs_per_run = std::max(inputs_per_run, reference::count_of(transform->lengths));
    }
  }
  const int64_t count = reference::count_of(problem.output().placement.shape);
  const int64_t runs = std::clamp<int64_t>(kInputBudget / inputs_per_run, 3, 1024);
  Positions positions;
  for (const int64_t run : reference::sample_positions(ceil_div(count, kRunLength), runs, 1)) {
    for (int64_t i = run * kRunLength; i < std::min((run + 1) * kRunLength, count); ++i)
      positions.push_back(i);
  }
  return positions;
}

/// The parts of the output's region that a change of poison must change.
int64_t poisoned_parts(const Problem& problem) {
  if (problem.pipeline().in_place) return 0;
  const Region region = problem.output();
  return region.bytes() / region.part_bytes() -
         reference::count_of(region.placement.shape) * region.parts_per_element();
}

}  // namespace

Verifier::Verifier(const Problem& problem) {
  if (can_sum_directly(problem.pipeline())) return;
  reference::Inputs inputs{
      .input = problem.input().source(), .scalars = problem.scalars(), .sizes = problem.sizes()};
  for (size_t i = 0; i < problem.pipeline().operands.size(); ++i)
    inputs.operands.push_back(problem.operand(i).source());
  expected_ = reference::expect(problem.pipeline(), inputs, sample_of(problem));
}

Verdict Verifier::verify(Testbed& testbed, const runtime::LoadedProgram& program) const {
  const reference::Expected expected = expected_ ? *expected_ : sum_directly(testbed);
  testbed.run(program);
  testbed.keep_output();
  const Positions& positions = expected.positions;
  const std::vector<reference::Bits> found = testbed.kept_elements(positions);
  const reference::Comparison comparison = reference::compare(expected, [&](int64_t position) {
    return found[std::lower_bound(positions.begin(), positions.end(), position) - positions.begin()];
  });
  if (!comparison.passed()) return {"on a sample, " + comparison.summary(), comparison.error};

  testbed.run(program, kOtherPoison);
  const int64_t excess = testbed.difference_from_kept().parts - poisoned_parts(testbed.problem());
  if (excess > 0)
    return {fmt::format("{} values are unwritten, or differ between two runs", excess), comparison.error};
  if (excess < 0) return {fmt::format("{} values are written outside the output", -excess), comparison.error};
  return {"", comparison.error};
}

}  // namespace heddle::measure
