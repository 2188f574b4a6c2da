// Reductions, alone and around transforms.
#include <fmt/core.h>

#include "generator/spec/parse.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {

END_TO_END_TEST("the reduce cases") { check_all(case_trials("reduce", backend), backend); }

END_TO_END_TEST("the reducing cases (slow)") { check_all(case_trials("reducing", backend), backend); }

END_TO_END_TEST("every reduction of every type, with NaNs, infinities and the ends of integers") {
  std::vector<Trial> trials;
  for (const DTypeInfo& info : kDTypes) {
    const DType dtype = info.dtype;
    for (const char* fn : {"sum", "mean", "max", "min", "argmax", "argmin"}) {
      // The terms meet in a thread, across threads, and not at all.
      const char* shape = std::array{"70, 3", "2, 300", "40, 1"}[(trials.size() + trials.size() / 6) % 3];
      const std::string spec =
          pipeline_of(shape, name_of(dtype), fmt::format(R"({{"op": "{}", "axis": 1}})", fn));
      const bool adds_floats = !is_integer(dtype) && (fn[0] == 's' || fn[1] == 'e');
      if (is_valid(spec)) trials.push_back({.spec = spec, .any_bits = !adds_floats});
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("a sum of uint64 wraps round") {
  std::vector<Trial> trials;
  for (const char* shape : {"40, 1", "40, 3", "2, 300"})
    trials.push_back({.spec = pipeline_of(shape, "uint64", R"({"op": "sum", "axis": 1})"), .any_bits = true});
  check_all(trials, backend);
}

END_TO_END_TEST("one plan reduces any extents, down to none (slow)") {
  std::vector<Trial> trials;
  for (const char* fn : {"sum", "mean", "argmin"}) {
    for (const char* axes : {"0", "1", "0, 1"}) {
      const std::string spec =
          pipeline_of(R"("m", "n")", "float32", fmt::format(R"({{"op": "{}", "axes": [{}]}})", fn, axes));
      for (const auto& [m, n] : {std::pair{1, 1}, {1, 20001}, {3001, 3}, {67, 130}, {0, 5}, {5, 0}}) {
        if (m * n > 0 || fn[0] != 'a') trials.push_back({.spec = spec, .sizes = {{"m", m}, {"n", n}}});
      }
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("a repeated term counts as often as the launch repeats it, and not as a tile does") {
  const std::string spec = quoted_spec("'m', 39", "float32", R"j({'op': 'repeat',
      'pattern': 'a b -> r (b a)', 'sizes': {'r': 'n'}}, {'op': 'mean', 'axes': [0, 1]})j");
  std::vector<Trial> trials;
  for (const auto& [m, n] : {std::pair{2, 2}, {1, 1}, {5, 3}, {40, 7}})
    trials.push_back({.spec = spec, .sizes = {{"m", m}, {"n", n}}, .target = "sm_120"});
  check_all(trials, backend);
}

END_TO_END_TEST("threads without a patch read nothing from a halo") {
  const std::string spec =
      quoted_spec("4, 24", "float32", R"j({'op': 'pad', 'axis': 1, 'before': 1, 'after': 1},
      {'op': 'frame', 'axis': 1, 'length': 2, 'hop': 1}, {'op': 'frame', 'axis': 0, 'length': 3, 'hop': 1},
      {'op': 'rearrange', 'pattern': 'y a x b -> y x a b'}, {'op': 'sum', 'axes': [2, 3]})j");
  std::vector<Trial> trials;
  for (uint64_t seed = 1; seed <= 30; ++seed)
    trials.push_back({.spec = spec, .seed = seed, .random_schedule = true});
  check_all(trials, backend);
}

END_TO_END_TEST("filters and stencils, with and without a halo") {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  size_t halos = 0;
  for (int i = trial_count(backend, 24, 48); i > 0; --i) {
    const int64_t high = dice.one_of({1, 1, 3, 5});
    const int64_t wide = dice.one_of({3, 4, 7, 13, 40}) / (high > 1 ? 2 : 1) + 1;
    const std::string ops = fmt::format(
        R"j({{"op": "pad", "axis": 1, "before": {0}, "after": 1, "value": {1}}},
           {{"op": "slice", "axis": 1, "step": {2}}}, {{"op": "frame", "axis": 1, "length": {3}, "hop": {4}}},
           {{"op": "pad", "axis": 0, "before": {5}}}, {{"op": "frame", "axis": 0, "length": {6}, "hop": 1}},
           {{"op": "map", "expr": "x * (1 + i1 - i3)"}}, {{"op": "sum", "axes": [1, 3]}})j",
        dice.between(0, wide), dice.one_of({0, 0, 2}), dice.one_of({1, 1, -1}), wide, dice.one_of({1, 1, 2}),
        high / 2, high);
    const bool is_named = dice.percent(30);
    const int64_t n = dice.between(150, 400);
    Trial& trial = trials.emplace_back(Trial{
        .spec =
            pipeline_of(fmt::format("{}, {}", dice.between(5, 20), is_named ? R"("n")" : std::to_string(n)),
                        dice.one_of({"float32", "float32", "int16", "complex64", "uint8"}), ops),
        .sizes = is_named ? SizeValues{{"n", n}} : SizeValues(),
        .seed = dice.word() >> 40,
        .random_schedule = i % 2 == 0});
    for (const Choice& choice : program_of(trial.spec).choices) halos += choice.chosen.fields.count("halo");
  }
  CHECK((halos > 0 || trials.size() < 12));
  check_all(trials, backend);
}

END_TO_END_TEST("products of matrices, of any sizes") {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  size_t halos = 0;
  for (int i = trial_count(backend, 8, 16); i > 0; --i) {
    const bool is_named = i % 2 == 0;
    const int64_t rows = dice.between(100, 300);
    const int64_t terms = dice.between(33, 70);
    Trial& trial = trials.emplace_back(Trial{
        .spec = quoted_spec(fmt::format("{}, {}", is_named ? "'n'" : std::to_string(rows), terms),
                            dice.one_of({"float32", "complex64", "float16"}),
                            "{'op': 'map', 'expr': 'abs2(x) * w'}, {'op': 'sum', 'axis': 2}",
                            fmt::format("'operands': {{'w': {{'shape': [{}, 1, {}], 'dtype': 'float32'}}}}",
                                        dice.between(16, 24), terms)),
        .sizes = is_named ? SizeValues{{"n", rows}} : SizeValues(),
        .seed = dice.word() >> 40,
        .random_schedule = i % 4 == 0});
    for (const Choice& choice : program_of(trial.spec).choices) halos += choice.chosen.fields.count("halo");
  }
  CHECK((halos > 0 || trials.size() < 4));
  check_all(trials, backend);
}

END_TO_END_TEST("products with long rows ask for their later turns, and read a factor from a halo (slow)") {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 4, 16); i > 0; --i) {
    const int64_t length = 2 * dice.between(32, 40);
    const bool is_complex = i % 3 == 0;
    Trial& trial = trials.emplace_back(
        Trial{.spec = quoted_spec(
                  fmt::format("1, 'n', {}", length), i % 4 == 0 ? "float64" : "float32",
                  fmt::format("{{'op': 'rfft'}}, {{'op': 'rearrange', 'pattern': 'b t f -> b 1 t f'}},"
                              "{{'op': 'map', 'expr': '{}(x) * w'}}, {{'op': 'sum', 'axis': 3}}",
                              is_complex ? "conj" : "abs2"),
                  fmt::format("'operands': {{'w': {{'shape': [{}, 1, {}], 'dtype': '{}'}}}}",
                              dice.between(16, 90), length / 2 + 1, dice.one_of({"float32", "float16"}))),
              .sizes = {{"n", dice.one_of({4, 131, 260})}},
              .seed = dice.word() >> 40});
    INFO(trial.spec);
    CHECK(std::ranges::any_of(program_of(trial.spec).choices, [](const Choice& choice) {
      return choice.chosen.fields.contains("factor_halo") && choice.chosen.fields.contains("prefetch");
    }));
  }
  check_all(trials, backend);
}

END_TO_END_TEST("random graphs with reductions") {
  const Mix mix{.most_ops = 6, .arithmetic_percent = 30, .most_elements = 1 << 12, .reduction_percent = 35};
  check_all(random_graphs(trial_count(backend, 200, 100), mix), backend);
}

END_TO_END_TEST("random graphs with reductions and transforms") {
  const Mix mix{.most_ops = 7,
                .arithmetic_percent = 30,
                .transforms = 8,
                .most_elements = 1 << 11,
                .reduction_percent = 25};
  check_all(random_graphs(trial_count(backend, 150, 100), mix), backend);
}

END_TO_END_TEST("random reductions of the shapes of real jobs (slow)") {
  check_all(random_reducing_jobs(trial_count(backend, 200, 150)), backend);
}

}  // namespace heddle::test
