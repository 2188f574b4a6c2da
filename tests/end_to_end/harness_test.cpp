// The harness must notice a broken program.
#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"

namespace heddle::test {

END_TO_END_TEST("the harness fails a program that does nothing, the wrong thing, or too much") {
  const auto flip_of = [](const char* shape, const char* axis) {
    return pipeline_of(shape, "float32", std::string(R"({"op": "flip", "axis": )") + axis + "}");
  };
  const Trial trial{.spec = flip_of("8, 8", "1"), .target = "portable"};
  const auto failure_with = [&](const std::string& other) {
    return run(trial, backend, [&](Program& program) { program = program_of(other, trial.target); }).failure;
  };
  CHECK(failure_with(trial.spec) == "");
  CHECK(failure_with(flip_of("8, 8", "0")).find("64 elements wrong") != std::string::npos);
  CHECK(failure_with(pipeline_of(
            "8, 8", "float32", R"({"op": "flip", "axis": 1}, {"op": "pad", "axis": 0, "after": 1})")) != "");
  CHECK(run(trial, backend, [](Program& program) { program.recipe.launches.clear(); }).failure != "");

  const Trial strict{.spec = pipeline_of("64", "complex64", R"({"op": "fft"})"), .error_bound = 1e-9};
  CHECK(run(strict, backend).failure.find("exceeds") != std::string::npos);
}

}  // namespace heddle::test
