#include "runtime/measure/verify.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/graph.hpp"
#include "runtime/measure/direct_sum.hpp"
#include "runtime/measure/sample.hpp"
#include "runtime/reference/compare.hpp"

namespace heddle::measure {
namespace {

using reference::Positions;

constexpr unsigned char kOtherPoison = 0x5a;

/// The parts of an output's region that a change of poison must change.
int64_t poisoned_parts(const Problem& problem, size_t output) {
  if (problem.pipeline().outputs[output].overwrites) return 0;
  const Region region = problem.output(output);
  return region.bytes() / region.part_bytes() -
         reference::count_of(region.placement.shape) * region.parts_per_element();
}

}  // namespace

Verifier::Verifier(const Problem& problem, int64_t effort) {
  if (!can_sum_directly(problem.pipeline()))
    expected_ = expect_samples(problem.pipeline(), problem.inputs(), effort);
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
    if (excess > 0 && spec::repeats_its_bits(pipeline))
      return failed(k, fmt::format("{} values are unwritten, or differ between two runs", excess));
    if (excess < 0) return failed(k, fmt::format("{} values are written outside the output", -excess));
  }
  return {"", error};
}

}  // namespace heddle::measure
