// Pipelines that transform, edit the bins, and transform back.
#include <fmt/core.h>

#include <cmath>

#include "generator/spec/parse.hpp"
#include "runtime/reference/memory.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {

END_TO_END_TEST("filters that crop a spectrum and pad it again") {
  check_all(case_trials("filters", backend), backend);
}

END_TO_END_TEST("random filters") { check_all(random_filters(trial_count(backend, 500, 400)), backend); }

END_TO_END_TEST("the first and last bins of a real transform have an imaginary part of +0") {
  std::vector<Trial> trials;
  for (const int length : {2, 6, 10, 12, 30, 83, 100, 166, 400, 514, 719, 1000, 1024, 1438, 6000}) {
    const std::string shape = fmt::format("8, {}", length);
    const char* ops = R"json({"op": "rfft"}, {"op": "map", "expr": "angle(x)"})json";
    trials.push_back({.spec = pipeline_of(shape, "float32", ops)});
    trials.push_back({.spec = pipeline_of(shape, "float64", ops), .target = "tiny"});
  }
  check_all(trials, backend);
}

TEST_SUITE("end_to_end") {
  TEST_CASE("so have the corners of a real plane's spectrum") {
    for (const auto& [rows, columns, target] :
         {std::tuple{30, 100, "sm_90"}, {166, 12, "sm_90"}, {600, 20, "tiny"}, {45, 9, "sm_90"}}) {
      const spec::Spec spec = spec::parse(
          pipeline_of(fmt::format("{}, {}", rows, columns), "float32", R"({"op": "rfft", "axes": [0, 1]})"));
      const auto& pipeline = std::get<spec::Pipeline>(spec.body);
      reference::Memory memory(pipeline, {});
      memory.write(memory.input(), reference::random_array(DType::float32, {rows, columns}, 1));
      sim::run(pipeline, generate(spec, target_named(target)), memory.bindings(), {});
      const reference::HostArray bins = memory.read(memory.outputs().front());
      for (const int row : {0, rows % 2 == 0 ? rows / 2 : 0}) {
        for (const int column : {0, columns % 2 == 0 ? columns / 2 : 0})
          CHECK(bins.bits(row * (columns / 2 + 1) + column)[1] == 0);
      }
    }
  }

  TEST_CASE("the simulator reports a kernel that takes cropped or padded slots for zeros") {
    const auto failure_of = [](const char* ops, const std::function<void(ir::Instruction&)>& spoil) {
      const auto tamper = [&](Program& program) {
        std::ranges::for_each(program.kernels.back().body, spoil);
      };
      return run({pipeline_of("3, 60", "complex64", ops)}, Backend::simulator, tamper).failure;
    };
    const char* cropped = R"({"op": "fft"}, {"op": "slice", "axis": 1, "stop": 25}, {"op": "ifft", "n": 60})";
    const char* padded = R"({"op": "fft", "n": 1024})";
    const auto never_fill = [](ir::Instruction& in) {
      in.zeroed = false;
      if (in.op == ir::Op::select && is_float(in.type)) in.operands[2] = in.operands[1];
    };
    for (const char* ops : {cropped, padded}) {
      CHECK(failure_of(ops, [](ir::Instruction&) {}) == "");
      CHECK(failure_of(ops, never_fill).find("comes from a dead slot") != std::string::npos);
    }
  }
}

END_TO_END_TEST("real planes of which few bins are kept, or given") {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 24, 24); i > 0; --i) {
    const int64_t high = dice.between(24, 60);
    const int64_t wide = dice.between(50, 90);
    std::string ops = fmt::format(
        R"({{"op": "rfft", "axes": [1, 2], "norm": "ortho"}}, {{"op": "slice", "axis": 2, "stop": {}}})",
        dice.between(1, wide / 4));
    if (i % 3 == 0) ops += R"j(, {"op": "fftshift", "axis": 1}, {"op": "map", "expr": "angle(x)"})j";
    if (i % 3 == 1) ops += fmt::format(R"(, {{"op": "irfft", "axes": [1, 2], "n": [{}, {}]}})", high, wide);
    trials.push_back({.spec = pipeline_of(fmt::format("2, {}, {}", high, wide), "float32", ops),
                      .target = dice.one_of({"tiny", "tiny_clusters"}),
                      .seed = dice.word() >> 40});
  }
  check_all(trials, backend);
}

TEST_CASE("the columns of a real plane's dropped bins are not transformed" *
          doctest::test_suite("end_to_end")) {
  const Planned planned(quoted_spec("64, 256, 256", "float32", R"({'op': 'rfft', 'axes': [1, 2]},
      {'op': 'slice', 'axis': 2, 'stop': 17}, {'op': 'irfft', 'axes': [1, 2], 'n': [256, 256]})"));
  CHECK(occurrences(planned.after("lower"), "fft of 256 along 1 : complex64[64, 256, 17]") == 1);
  CHECK(planned.kernel_count() == 3);
}

}  // namespace heddle::test
