// `take`, frames at starts, and `overlap_add`.
#include <fmt/core.h>

#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

std::string indices_of(std::string_view shape, std::string_view dtype) {
  return fmt::format("'operands': {{'k': {{'shape': [{}], 'dtype': '{}'}}}}", shape, dtype);
}

/// An inverse STFT with some edits on the way, and its frames along the first or the last axis.
Trial synthesis_trial(reference::Dice& dice) {
  const int64_t length = dice.one_of({16, 32, 60, 64, 128, 250, 61});
  const int64_t hop = dice.one_of({length / 4, length / 2, length / 3, dice.between(length / 6, length + 3)});
  const int64_t frames = dice.spread_between(1, 60);
  const bool is_named = dice.percent(50);
  const std::string count = is_named ? "'frames'" : std::to_string(frames);
  const bool is_turned = dice.percent(50);
  std::string ops = dice.percent(30) ? "{'op': 'map', 'expr': 'x * i2'}, " : "";
  ops += fmt::format("{{'op': '{}', 'axis': {}, 'n': {}}}", dice.one_of({"irfft", "irfft", "ifft"}),
                     is_turned ? 1 : 2, length);
  if (is_turned) ops += ", {'op': 'transpose', 'axes': [0, 2, 1]}";
  ops += fmt::format(", {{'op': 'map', 'expr': '{}'}}, {{'op': 'overlap_add', 'axis': 1, 'hop': {}}}",
                     dice.one_of({"x * sin(pi * i2 / n2)", "x + 1", "x * i1", "x * gain"}), hop);
  if (dice.percent(40)) ops += ", {'op': 'slice', 'axis': 1, 'start': 3, 'stop': -5}";
  const std::string bins = std::to_string(length / 2 + 1);
  return {.spec = quoted_spec(
              fmt::format("2, {}, {}", is_turned ? bins : count, is_turned ? count : bins), "complex64", ops,
              fmt::format("'operands': {{'gain': {{'shape': [{}, 1], 'dtype': 'float32'}}}}", count)),
          .sizes = is_named ? SizeValues{{"frames", frames}} : SizeValues(),
          .target = dice.one_of({"sm_90", "sm_90", "sm_75", "tiny"}),
          .seed = dice.word() >> 40,
          .random_schedule = dice.percent(30)};
}

}  // namespace

END_TO_END_TEST("no index, however wild, leads out of its array") {
  std::vector<Trial> trials;
  for (const char* dtype : {"int8", "uint16", "int32", "uint32", "int64", "uint64"}) {
    for (const char* op : {"{'op': 'take', 'axis': 1, 'indices': 'k'}",
                           "{'op': 'frame', 'axis': 1, 'length': 50, 'starts': 'k'}",
                           "{'op': 'overlap_add', 'axis': 0, 'n': 'm', 'starts': 'k'}"}) {
      const std::string spec = quoted_spec("33, 'm'", "int32", op, indices_of("33", dtype));
      trials.push_back(
          {.spec = spec, .sizes = {{"m", 37}}, .any_bits = true, .as_cpp = trials.size() % 2 == 0});
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("indices may be computed, by transforms and reductions too") {
  std::vector<Trial> trials;
  for (const char* ops : {
           "{'op': 'map', 'from': 'k', 'expr': '3 * x + i0', 'as': 'j'}, {'op': 'take', 'from': 'input', "
           "'axis': 1, 'indices': 'j'}",
           "{'op': 'argmax', 'axis': 1, 'as': 'j'}, {'op': 'frame', 'from': 'input', 'axis': 1, 'length': 8, "
           "'starts': 'j'}",
           "{'op': 'argmin', 'axis': 1, 'as': 'j'}, {'op': 'overlap_add', 'from': 'input', 'axis': 0, 'n': "
           "99, 'starts': 'j'}",
           "{'op': 'take', 'from': 'k', 'axis': 0, 'indices': 'k', 'as': 'j'}, {'op': 'rfft', 'from': "
           "'input'}, {'op': 'take', 'axis': 1, 'indices': 'j'}",
       })
    trials.push_back({quoted_spec("12, 64", "float32", ops, indices_of("12", "int32"))});
  check_all(trials, backend);
}

END_TO_END_TEST("a launch may give the length of windows at starts") {
  const std::string spec =
      quoted_spec("3, 'n'", "float32", "{'op': 'frame', 'axis': 1, 'length': 'm', 'starts': 'k'}",
                  indices_of("7", "int32"));
  std::vector<Trial> trials;
  for (const int m : {0, 1, 5, 64, 300}) trials.push_back({.spec = spec, .sizes = {{"m", m}, {"n", 100}}});
  check_all(trials, backend);
}

END_TO_END_TEST("random inverse STFTs") {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 50, 50); i > 0; --i) trials.push_back(synthesis_trial(dice));
  check_all(trials, backend);
}

END_TO_END_TEST("random graphs with indices and overlaps") {
  const Mix mix{.most_ops = 6,
                .arithmetic_percent = 24,
                .transforms = 8,
                .most_elements = 1 << 10,
                .reduction_percent = 12,
                .indexing_percent = 35};
  check_all(random_graphs(trial_count(backend, 150, 100), mix), backend);
}

TEST_CASE("the simulator reports additions to an array that has not been cleared" *
          doctest::test_suite("end_to_end")) {
  const Trial trial{quoted_spec("5, 8", "float32", "{'op': 'overlap_add', 'axis': 0, 'n': 20, 'starts': 'k'}",
                                indices_of("5", "int32"))};
  CHECK(run(trial, Backend::simulator).failure == "");
  const auto skip_clearing = [](Program& program) { program.recipe.launches.front().blocks = 0; };
  CHECK(occurrences(run(trial, Backend::simulator, skip_clearing).failure,
                    "adds to bytes that nothing has written") == 1);
}

TEST_SUITE("passes") {
  TEST_CASE("an inverse transform's frames are added up in its own kernel") {
    const Planned planned(quoted_spec("8, 'frames', 513", "complex64", R"j({'op': 'irfft'},
        {'op': 'map', 'expr': 'x * sin(pi * i2 / n2)'}, {'op': 'overlap_add', 'axis': 1, 'hop': 256})j"));
    CHECK(planned.kernel_count() == 1);
    CHECK(planned.workspace_bytes({{"frames", 1000}}) == 0);
  }

  TEST_CASE("windows at starts are loaded by the transform after them, along their rows") {
    const Planned planned(quoted_spec("2048, 2048", "complex64",
                                      R"({'op': 'frame', 'axes': [0, 1], 'length': 64,
        'starts': 'k'}, {'op': 'fft', 'axes': [1, 2]})",
                                      indices_of("4096, 2", "int32")));
    CHECK(planned.kernel_count() == 1);
    CHECK(planned.sample().at(0).loads.efficiency() > 0.9);
  }
}

}  // namespace heddle::test
