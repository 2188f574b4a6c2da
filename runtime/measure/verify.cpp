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

Positions sample_of(const Problem& problem, size_t output) {
  int64_t inputs_per_run = 1;
  for (const spec::Op& op : problem.pipeline().ops) {
    if (const auto* transform = std::get_if<spec::Transform>(&op.action)) {
      inputs_per_run = std::max(inputs_per_run, reference::count_of(transform->lengths));
    }
  }
  const int64_t count = reference::count_of(problem.output(output).placement.shape);
  const int64_t runs = std::clamp<int64_t>(kInputBudget / inputs_per_run, 3, 1024);
  Positions positions;
  for (const int64_t run : reference::sample_positions(ceil_div(count, kRunLength), runs, 1)) {
    for (int64_t i = run * kRunLength; i < std::min((run + 1) * kRunLength, count); ++i)
      positions.push_back(i);
  }
  return positions;
}

/// The parts of an output's region that a change of poison must change.
int64_t poisoned_parts(const Problem& problem, size_t output) {
  if (problem.pipeline().outputs[output].overwrites) return 0;
  const Region region = problem.output(output);
  return region.bytes() / region.part_bytes() -
         reference::count_of(region.placement.shape) * region.parts_per_element();
}

}  // namespace

Verifier::Verifier(const Problem& problem) {
  if (can_sum_directly(problem.pipeline())) return;
  std::vector<Positions> samples;
  for (size_t k = 0; k < problem.pipeline().outputs.size(); ++k) samples.push_back(sample_of(problem, k));
  expected_ = reference::expect_outputs(problem.pipeline(), problem.inputs(), std::move(samples));
}

Verdict Verifier::verify(Testbed& testbed, const runtime::LoadedProgram& program) const {
  const std::vector<reference::Expected> expected =
      expected_.empty() ? std::vector{sum_directly(testbed)} : expected_;
  const spec::Pipeline& pipeline = testbed.problem().pipeline();
  double error = 0;
  const auto failed = [&](size_t output, const std::string& cause) {
    return Verdict{
        pipeline.has_named_outputs ? runtime::describe(pipeline.outputs[output]) + ": " + cause : cause,
        error};
  };

  testbed.run(program);
  testbed.keep_outputs();
  for (size_t k = 0; k < expected.size(); ++k) {
    const Positions& positions = expected[k].positions;
    const std::vector<reference::Bits> found = testbed.kept_elements(k, positions);
    const reference::Comparison comparison = reference::compare(expected[k], [&](int64_t position) {
      return found[std::lower_bound(positions.begin(), positions.end(), position) - positions.begin()];
    });
    error = std::max(comparison.error, error);
    if (!comparison.passed()) return failed(k, "on a sample, " + comparison.summary());
  }

  testbed.run(program, kOtherPoison);
  for (size_t k = 0; k < expected.size(); ++k) {
    const int64_t excess = testbed.difference_from_kept(k).parts - poisoned_parts(testbed.problem(), k);
    if (excess > 0)
      return failed(k, fmt::format("{} values are unwritten, or differ between two runs", excess));
    if (excess < 0) return failed(k, fmt::format("{} values are written outside the output", -excess));
  }
  return {"", error};
}

}  // namespace heddle::measure
