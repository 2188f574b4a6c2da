// Small launches of a plan that otherwise takes clusters.
#include <fmt/core.h>

#include "generator/spec/parse.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"

namespace heddle::test {
namespace {

constexpr std::string_view kFft2 = "{'op': 'fft', 'axes': [1, 2]}";

/// Of each kernel that runs: the blocks of its clusters.
std::vector<int> clusters_at(const Recipe& recipe, int64_t batch) {
  std::vector<int> clusters;
  for (const KernelLaunch& launch : recipe.launches) {
    if (launch.blocks.evaluate({{"batch", batch}}) > 0) clusters.push_back(launch.cluster_blocks);
  }
  return clusters;
}

}  // namespace

TEST_SUITE("end_to_end") {
  TEST_CASE("a few clusters give way to two kernels, which need no workspace and start early") {
    for (const std::string& spec : {quoted_spec("'batch', 256, 256", "complex64", kFft2),
                                    quoted_spec("'batch', 65536", "complex64", "{'op': 'fft'}")}) {
      const Recipe recipe = program_of(spec).recipe;
      CHECK(clusters_at(recipe, 4) == std::vector{1, 1});
      CHECK(clusters_at(recipe, 5) == std::vector{16});
      CHECK(recipe.workspace_bytes == 0);
      for (const KernelLaunch& launch : recipe.launches)
        CHECK(launch.starts_early == (launch.cluster_blocks == 1));
    }
    CHECK(program_of(quoted_spec("1, 256, 256", "complex64", kFft2)).kernels.size() == 2);
    CHECK(program_of(quoted_spec("5, 256, 256", "complex64", kFft2)).kernels.size() == 1);
  }

  TEST_CASE("the tuner is asked about those two only where they run, and its answers reach them") {
    const spec::Spec spec = spec::parse(quoted_spec("'batch', 256, 256", "complex64", kFft2));
    const Program program = generate(spec, target_named("sm_90"));
    GenerateOptions options;
    for (const Choice& choice : program.choices) {
      CHECK(choice.matters.evaluate({{"batch", 1}}) == (options.answers.size() < 2 ? 0 : 1));
      options.answers.push_back(&choice == &program.choices.back() ? choice.candidates.at(1) : choice.chosen);
    }
    const Program tuned = generate(spec, target_named("sm_90"), options);
    CHECK(tuned.choices.back().chosen == options.answers.back());
    CHECK(tuned.settled_by.back() == tuned.choices.size() - 1);
  }
}

END_TO_END_TEST("small launches that are spread (slow)") {
  const std::string shifted =
      fmt::format("{{'op': 'ifftshift', 'axes': [1, 2]}}, {}, {{'op': 'map', 'expr': 'x * i1'}}", kFft2);
  std::vector<Trial> trials;
  for (const std::string& spec : {quoted_spec("'batch', 256, 128", "complex64", kFft2),
                                  quoted_spec("'batch', 256, 128", "complex64", kFft2, "'in_place': true"),
                                  quoted_spec("'batch', 256, 128", "complex64", shifted),
                                  quoted_spec("'batch', 32768", "complex64", "{'op': 'ifft'}"),
                                  quoted_spec("'batch', 16384", "complex128", "{'op': 'fft'}")}) {
    INFO(spec);
    CHECK(clusters_at(program_of(spec).recipe, 2).size() == 2);
    for (const int misalignment : {0, 1})
      trials.push_back({.spec = spec,
                        .sizes = {{"batch", 2 - misalignment}},
                        .misalignment = misalignment,
                        .may_spread = true});
  }
  check_all(trials, backend);
}

}  // namespace heddle::test
