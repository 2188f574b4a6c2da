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

}  // namespace
}  // namespace heddle::runtime
