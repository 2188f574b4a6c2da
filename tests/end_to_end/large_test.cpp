// Arrays of gigabytes, made and checked on the GPU. Run them alone with `-ts=gpu-large`.
#include <fmt/core.h>

#include "generator/spec/parse.hpp"
#include "runtime/measure/verify.hpp"
#include "runtime/parallel.hpp"
#include "runtime/reference/compare.hpp"
#include "runtime/tuning/search.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/gpu.hpp"

namespace heddle::test {
namespace {

using measure::Problem;

measure::Verdict verify(const Problem& problem, const runtime::CompiledProgram& program,
                        runtime::Compiler& compiler) {
  const runtime::LoadedProgram loaded(program);
  measure::Testbed testbed(compiler);
  testbed.mount(problem);
  return measure::Verifier(problem).verify(testbed, loaded);
}

runtime::CompiledProgram build(const Problem& problem, runtime::Compiler& compiler) {
  return tuning::Build::of(problem, runtime::Device::current()->target(), {}, compiler).compiled;
}

void check_large(std::string_view area) {
  const std::vector<measure::Case> cases = cases_of(area, true);
  REQUIRE(!cases.empty());
  runtime::Compiler compiler({.memory_only = true});
  const auto problem_of = [&](size_t i) { return Problem(spec::parse(cases[i].spec), cases[i].sizes); };
  std::vector<runtime::CompiledProgram> programs(cases.size());
  runtime::parallel_for(cases.size(), [&](size_t i) { programs[i] = build(problem_of(i), compiler); });
  for (size_t i = 0; i < cases.size(); ++i) {
    INFO(cases[i].name);
    const Problem problem = problem_of(i);
    measure::Verdict verdict;
    CHECK_NOTHROW(verdict = verify(problem, programs[i], compiler));
    CHECK(verdict.failure == "");
    CHECK(verdict.error <= reference::accuracy_bound(int64_t{1} << 28, problem.pipeline().precision));
  }
}

}  // namespace

GPU_TEST_CASE_IN("gpu-large", "the large remap cases") { check_large("remap"); }
GPU_TEST_CASE_IN("gpu-large", "the large fft cases") { check_large("fft"); }

GPU_TEST_CASE_IN("gpu-large", "a float32 sum of 2^27 positive values is within 1e-6 of the true one") {
  runtime::Compiler compiler({.memory_only = true});
  // Equal values all round the same way, which is the worst case.
  for (const char* value : {"abs(x)", "0.1 + 0 * x"}) {
    for (const bool is_named : {false, true}) {
      const std::string spec =
          pipeline_of(is_named ? R"("n")" : "134217728", "float32",
                      fmt::format(R"({{"op": "map", "expr": "{}"}}, {{"op": "sum"}})", value));
      INFO(spec);
      const Problem problem(spec::parse(spec), is_named ? SizeValues{{"n", 1 << 27}} : SizeValues());
      const measure::Verdict verdict = verify(problem, build(problem, compiler), compiler);
      CHECK(verdict.failure == "");
      CHECK(verdict.error <= 1e-6);
    }
  }
}

// A thread that waited alone could fall behind its warp, which only some tiles showed.
GPU_TEST_CASE_IN("gpu-large", "a relay of long transforms is right however they are cut into trips") {
  runtime::Compiler compiler({.memory_only = true});
  const Problem problem(spec::parse(pipeline_of(R"("b", 65537)", "complex64", R"({"op": "fft"})")),
                        {{"b", 40}});
  const Target target = runtime::Device::current()->target();
  const std::vector<Choice> choices = tuning::Build::of(problem, target, {}, compiler).choices;
  const std::vector<Answer>& trips = choices.at(1).candidates;
  REQUIRE(trips.size() > 3);
  std::vector<runtime::CompiledProgram> programs(trips.size());
  runtime::parallel_for(trips.size(), [&](size_t i) {
    programs[i] = tuning::Build::of(problem, target, {choices[0].chosen, trips[i]}, compiler).compiled;
  });
  for (size_t i = 0; i < trips.size(); ++i)
    CHECK_MESSAGE(verify(problem, programs[i], compiler).failure == "", to_string(trips[i]));
}

GPU_TEST_CASE("checking on the GPU fails a wrong result, an unwritten element and a stray write") {
  runtime::Compiler compiler({.memory_only = true});
  const auto failure_of = [&](const std::string& wanted, const std::string& run) {
    return verify(Problem(spec::parse(wanted), {}), build(Problem(spec::parse(run), {}), compiler), compiler)
        .failure;
  };
  const std::string forward = pipeline_of("30, 14", "complex64", R"({"op": "fft", "axes": [0, 1]})");
  const std::string inverse = pipeline_of("30, 14", "complex64", R"({"op": "irfft", "axes": [0, 1]})");
  CHECK(failure_of(forward, forward) == "");
  CHECK(failure_of(inverse, inverse) == "");
  CHECK(
      failure_of(forward, pipeline_of("30, 14", "complex64", R"({"op": "fft"})")).starts_with("on a sample"));

  const std::string copy = pipeline_of("100000", "uint8", "");
  CHECK(failure_of(copy, copy) == "");
  CHECK(failure_of(copy, pipeline_of("99999", "uint8", "")) != "");
  CHECK(failure_of(copy, pipeline_of("100001", "uint8", "")) == "1 values are written outside the output");
}

}  // namespace heddle::test
