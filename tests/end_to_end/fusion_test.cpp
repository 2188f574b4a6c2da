// Pipelines that mix transforms with views and maps.
#include <fmt/core.h>

#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {

END_TO_END_TEST("the fused cases") { check_all(case_trials("fused", backend), backend); }

END_TO_END_TEST("convolutions, on chip and over several kernels") {
  std::vector<Trial> trials;
  for (const char* target : {"sm_90", "tiny", "tiny_clusters"}) {
    const auto add = [&](const char* shape, const char* axes, bool real, const char* filter) {
      const char* prefix = real ? "r" : "";
      const std::string ops = fmt::format(
          R"({{"op": "{0}fft", "axes": [{1}]}}, {{"op": "map", "expr": "x * h"}}, {{"op": "i{0}fft", "axes": [{1}]}})",
          prefix, axes);
      const std::string operands =
          fmt::format(R"("operands": {{"h": {{"shape": [{}], "dtype": "complex64"}}}})", filter);
      trials.push_back(
          {.spec = pipeline_of(shape, real ? "float32" : "complex64", ops, operands), .target = target});
    };
    add("3, 4096", "1", false, "4096");
    add("3, 1021", "1", false, "1021");
    add("3, 3000", "1", true, "3, 1501");
    add("2, 64, 64", "1, 2", false, "64, 64");
    add("2, 30, 100", "1, 2", true, "30, 51");
    add("12, 16, 20", "0, 1, 2", false, "12, 16, 20");
    add("600, 12", "0", false, "600, 1");
  }
  check_all(trials, backend);
}

END_TO_END_TEST("an axis that is cropped afterwards is transformed and cropped first") {
  const std::string spec =
      pipeline_of("2, 64, 48", "complex64", R"({"op": "ifft", "axes": [1, 2], "norm": "ortho"},
      {"op": "fftshift", "axes": [1, 2]}, {"op": "slice", "axis": 2, "start": 3}, {"op": "flip", "axes": [0, 1]},
      {"op": "slice", "axis": 1, "start": 9, "stop": 41}, {"op": "map", "expr": "x * i1"})");
  CHECK(program_of(spec, "tiny").recipe.workspace_bytes == 2 * 32 * 48 * 8);
  check_all({{.spec = spec, .target = "tiny"}, {.spec = spec, .target = "tiny_clusters"}}, backend);
}

END_TO_END_TEST("planes and volumes that fill a cluster, with clusters and without") {
  std::vector<Trial> trials;
  for (const char* target : {"sm_90", "sm_86"}) {
    trials.push_back(
        {.spec = pipeline_of("256, 256", "complex64", R"({"op": "fft", "axes": [0, 1]})"), .target = target});
    trials.push_back(
        {.spec = pipeline_of("2, 32, 32, 32", "complex64", R"({"op": "ifft", "axes": [1, 2, 3]})"),
         .target = target});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("blocks and clusters that prefetch later tiles stay within the array (slow)") {
  std::vector<Trial> trials;
  for (const auto& [length, batch] : {std::pair{4095, 153}, {32768, 21}}) {
    const std::string spec =
        pipeline_of(fmt::format(R"("batch", {})", length), "complex64", R"({"op": "fft"})");
    const Answer schedule = program_of(spec).choices.at(1).chosen;
    REQUIRE(schedule.fields.contains("prefetch"));
    CHECK(schedule.figures.at("prefetch_tiles") < batch);
    trials.push_back({.spec = spec, .sizes = {{"batch", batch}}});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("the benchmark's pipelines, on one batch entry (slow)") {
  std::vector<Trial> trials;
  for (const measure::Case& entry :
       benchmark_cases({"centred_fft2_256", "convolve_4096", "propagate_64", "power_spectrum_1024",
                        "iq_channeliser_4096", "mri_640x368", "pulse_compression_9000"})) {
    trials.push_back({entry.spec, {{"batch", 1}}});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("a kernel in place with no exchange, and an inverse whose first exchange only renames") {
  const char* in_place = R"({"spec": {"input": {"shape": [508], "dtype": "complex64"},
      "ops": [{"op": "checkerboard", "axes": [0]}, {"op": "ifft", "axes": [0, 1]},
              {"op": "irfft", "axes": [0, 1], "n": [5, 262]}, {"op": "rfft", "axes": [0, 1]}],
      "output": {"strides": [265, 2]}}})";
  const char* renaming = R"({"spec": {"input": {"shape": [64, 1, 11], "dtype": "complex128", "planar": true},
      "ops": [{"op": "ifft", "axes": [1, 0]}, {"op": "irfft", "axes": [1, 0], "n": [1, 111]},
              {"op": "rfft", "axes": [1, 0]}, {"op": "map", "expr": "x * complex(real(0.1), 1) "}],
      "output": {"strides": ["s1", 27, "s0"]}},
      "target": "sm_86", "seed": 16092095, "sizes": {"s0": 1, "s1": -27}, "random_schedule": true})";
  check_all({Trial::from_json(in_place), Trial::from_json(renaming)}, backend);
}

END_TO_END_TEST("a map or a pad that makes something of nothing, between a transform and Rader's algorithm") {
  const char* mapped = R"({"op": "fft", "axis": 0}, {"op": "map", "expr": "x + 1"}, {"op": "flip", "axis": 1},
      {"op": "map", "expr": "x + i1"}, {"op": "fft", "axis": 1})";
  const char* padded =
      R"({"op": "fft", "axis": 1}, {"op": "pad", "axis": 1, "before": 8, "after": 7, "value": -3},
      {"op": "fft", "axis": 1})";
  check_all({{pipeline_of("4, 257", "complex64", mapped)}, {pipeline_of("12, 242", "complex64", padded)}},
            backend);
}

END_TO_END_TEST("a real array between two transforms that all but fits shared memory") {
  const char* ops = R"({"op": "irfft", "axes": [0, 1, 2]}, {"op": "rfft", "axes": [0, 1, 2]})";
  check_all({{.spec = pipeline_of("2, 25, 6", "complex128", ops), .target = "tiny"}}, backend);
}

END_TO_END_TEST("a cluster whose complex transforms take in the axis of its real one") {
  const char* ops = R"({"op": "rfft", "axes": [1], "n": [6]}, {"op": "ifft", "axes": [0, 1]})";
  check_all({{.spec = pipeline_of("128, 3", "float64", ops), .target = "tiny_clusters"}}, backend);
}

END_TO_END_TEST("random chains of views, maps and transforms") {
  const Mix mix{.most_ops = 6, .arithmetic_percent = 35, .transforms = 3, .most_elements = 1 << 12};
  check_all(random_trials(trial_count(backend, 800, 100), mix), backend);
}

}  // namespace heddle::test
