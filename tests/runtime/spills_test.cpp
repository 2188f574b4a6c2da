#include "runtime/compile/spills.hpp"

#include <doctest/doctest.h>

#include "generator/spec/parse.hpp"
#include "runtime/compile/compiler.hpp"
#include "tests/support/planned.hpp"

namespace heddle::runtime {
namespace {

int most_spilled(const CompiledProgram& program) {
  int bytes = 0;
  for (const auto& kernel : program.kernels) bytes = std::max(bytes, kernel->resources.local_bytes);
  return bytes;
}

TEST_CASE("a plan leaves a schedule that spills, unless it was asked for (slow)" *
          doctest::test_suite("cache")) {
  const spec::Spec spec = spec::parse(test::quoted_spec("4096, 8192", "complex64", "{'op': 'fft'}"));
  const Target target = test::target_named("sm_90");
  Compiler compiler({.memory_only = true});
  const auto starved = [&](const GenerateOptions& options) {
    Program program = generate(spec, target, options);
    ir::Function& kernel = program.kernels.at(0);
    kernel.min_resident_blocks = 2048 / program.recipe.launches.at(0).threads;
    return program;
  };
  GenerateOptions asked;
  for (const Choice& choice : generate(spec, target).choices) asked.answers.push_back(choice.chosen);
  REQUIRE(most_spilled(settle(compiler, spec, target, starved(asked)).compiled) > kHarmlessSpillBytes);

  const SettledProgram settled = settle(compiler, spec, target, starved({}));
  CHECK(most_spilled(settled.compiled) <= kHarmlessSpillBytes);
  const CompiledProgram again =
      compiler.compile(generate(spec, target, settled.program.options), spec, target.arch);
  CHECK((again.kernels.at(0)->cubin == settled.compiled.kernels.at(0)->cubin));
}

TEST_CASE("a tight schedule fits its registers, and gives way to its own loose form if it spills (slow)" *
          doctest::test_suite("cache")) {
  const spec::Spec spec = spec::parse(test::quoted_spec(
      "4096, 8192", "float32", "{'op': 'rfft', 'n': 16384}, {'op': 'map', 'expr': 'x * h'}, {'op': 'irfft'}",
      "'operands': {'h': {'shape': [8193], 'dtype': 'complex64'}}"));
  const Target target = test::target_named("sm_90");
  Compiler compiler({.memory_only = true});
  Program program = generate(spec, target);
  const Answer tight = program.choices.back().chosen;
  CHECK(most_spilled(compiler.compile(program, spec, target.arch)) <= kHarmlessSpillBytes);

  program.kernels.at(0).min_resident_blocks = 2048 / program.recipe.launches.at(0).threads;
  const Answer loose = settle(compiler, spec, target, program).program.choices.back().chosen;
  CHECK(loose.fields == tight.fields);
  CHECK(loose.figures.at("resident") < tight.figures.at("resident"));
}

}  // namespace
}  // namespace heddle::runtime
