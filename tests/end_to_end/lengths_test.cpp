// Views and transforms along axes whose extents come at launch.
#include <fmt/core.h>

#include "generator/spec/parse.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/files.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

std::string signal_job(std::string_view ops) { return pipeline_of(R"(3, "n")", "float32", ops); }

std::string stft_job(int length, int hop, std::string_view mode) {
  return signal_job(fmt::format(R"json({{"op": "pad", "axis": 1, "before": {0}, "after": {0}, "mode": "{3}"}},
                                   {{"op": "frame", "axis": 1, "length": {1}, "hop": {2}}},
                                   {{"op": "map", "expr": "x * (0.5 - 0.5 * cos(2 * pi * i2 / n2))"}},
                                   {{"op": "rfft"}})json",
                                length / 2, length, hop, mode));
}

/// Adds a trial at each length, having checked that the fast variant takes it.
void add_lengths(std::vector<Trial>& trials, const std::string& spec, const std::vector<int64_t>& lengths) {
  const Recipe recipe = program_of(spec).recipe;
  for (const int64_t n : lengths) {
    trials.push_back({spec, {{"n", n}}});
    CHECK(recipe.accepts(trials.back().sizes));
  }
}

struct Totals {
  double instructions = 0;
  double sectors = 0;
};

Totals totals_of(const Program& program, const SizeValues& sizes) {
  Totals totals;
  for (const sim::Counters& counters : sim::sample(program, sizes, 24)) {
    if (counters.blocks == 0) continue;
    const double scale = static_cast<double>(counters.grid_blocks) / static_cast<double>(counters.blocks);
    totals.instructions += scale * static_cast<double>(counters.instructions);
    totals.sectors += scale * static_cast<double>(counters.loads.sectors + counters.stores.sectors);
  }
  return totals;
}

}  // namespace

END_TO_END_TEST("the cases of streams (slow)") { check_all(case_trials("streams", backend), backend); }

END_TO_END_TEST("one plan gives the STFT or the filtering of a signal of any length") {
  std::vector<Trial> trials;
  add_lengths(trials, stft_job(64, 24, "reflect"), {1, 2, 23, 24, 32, 33, 1000, 2021});
  add_lengths(trials, stft_job(64, 16, "constant"), {0, 1, 16, 1000, 1002, 2021});
  add_lengths(trials, read_repository_file("examples/overlap_save.json"), {0, 1, 896, 5003});
  check_all(trials, backend);
}

END_TO_END_TEST("pads of every mode, with margins that a launch gives") {
  std::vector<Trial> trials;
  for (const char* mode : {"constant", "reflect", "edge", "wrap"}) {
    const std::string spec = signal_job(fmt::format(
        R"({{"op": "pad", "axis": 1, "before": "a", "after": "2 * a + 1", "mode": "{}"}})", mode));
    for (const int64_t n : {1, 2, 7, 64}) {
      for (const int64_t a : {0, 20})
        trials.push_back({.spec = spec, .sizes = {{"n", n}, {"a", a}}, .generic = n == 7});
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("an output whose extent falls as a size grows is written") {
  std::vector<Trial> trials;
  for (const char* shape : {"1, 40", "300, 3"}) {
    const std::string spec = pipeline_of(shape, "float32", R"({"op": "slice", "axis": 0, "start": "first"})");
    for (const int64_t first : {0, -1, 7}) trials.push_back({spec, {{"first", first}}});
  }
  trials.push_back({pipeline_of(R"("400 - n", 64)", "complex64", R"({"op": "fft"})"), {{"n", 397}}});
  check_all(trials, backend);
}

END_TO_END_TEST("short rows that a launch gives are reversed under any schedule") {
  const std::string spec = pipeline_of(R"(4, 3, "m", "n")", "complex32",
                                       R"({"op": "flip", "axis": 1}, {"op": "map", "expr": "x * i3"})");
  std::vector<Trial> trials;
  for (uint64_t seed = 0; seed < 40; ++seed)
    trials.push_back({.spec = spec, .sizes = {{"m", 4}, {"n", 2}}, .seed = seed, .random_schedule = true});
  check_all(trials, backend);
}

END_TO_END_TEST("permutations are right on both sides of the limits between their twins (slow)") {
  std::vector<Trial> trials;
  for (const int64_t row : {5, 8, 9, 32, 33, 128, 129}) {
    const char* dtype = row % 2 == 0 ? "uint8" : "float32";
    const auto permuted = [&](const char* axes) {
      return quoted_spec("'a', 'b', 'c'", dtype, fmt::format("{{'op': 'transpose', 'axes': [{}]}}", axes));
    };
    trials.push_back({permuted("1, 0, 2"), {{"a", 19}, {"b", 11}, {"c", row}}});
    if (row > 9) continue;
    trials.push_back({permuted("2, 1, 0"), {{"a", 150}, {"b", 3}, {"c", row}}});
    trials.push_back({permuted("2, 1, 0"), {{"a", row}, {"b", 3}, {"c", 150}}});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("random views along axes that a launch gives") {
  const Mix mix{.most_ops = 4, .arithmetic_percent = 10, .most_elements = 1 << 11, .launch_percent = 60};
  check_all(at_other_sizes(random_trials(trial_count(backend, 100, 50), mix)), backend);
}

END_TO_END_TEST("random transforms among views along axes that a launch gives") {
  const Mix mix{.most_ops = 5, .transforms = 2, .most_elements = 1 << 11, .launch_percent = 60};
  check_all(at_other_sizes(random_trials(trial_count(backend, 60, 50), mix)), backend);
}

END_TO_END_TEST("random graphs along axes that a launch gives") {
  const Mix mix{.most_ops = 7,
                .arithmetic_percent = 24,
                .transforms = 8,
                .most_elements = 1 << 10,
                .reduction_percent = 15,
                .cosine_percent = 25,
                .launch_percent = 60};
  check_all(at_other_sizes(random_graphs(trial_count(backend, 60, 50), mix)), backend);
}

TEST_CASE("a plan for any length does little more than one for that length (slow)" *
          doctest::test_suite("end_to_end")) {
  const std::string specs[] = {
      stft_job(400, 160, "reflect"),
      stft_job(1024, 256, "constant"),
      read_repository_file("examples/overlap_save.json"),
      signal_job(R"({"op": "frame", "axis": 1, "length": 512, "hop": 128})"),
      signal_job(R"({"op": "slice", "axis": 1, "start": 16, "stop": -16})"),
      signal_job(R"({"op": "pad", "axis": 1, "before": 8, "after": 8})"),
      signal_job(R"({"op": "concatenate", "axis": 1, "with": ["input"]})"),
  };
  for (const std::string& spec : specs) {
    const Program any = program_of(spec);
    for (const int64_t n : {4800000, 4800001}) {
      INFO(spec, " at ", n);
      const SizeValues sizes{{"n", n}};
      REQUIRE(any.recipe.accepts(sizes));
      const Totals named = totals_of(any, sizes);
      const Totals fixed = totals_of(generate(spec::parse(spec, sizes), target_named("sm_90")), {});
      CHECK(named.sectors < 1.15 * fixed.sectors);
      // A remap has instructions to spare.
      if (spec.find("fft") != std::string::npos) CHECK(named.instructions < 1.1 * fixed.instructions);
    }
  }
}

}  // namespace heddle::test
