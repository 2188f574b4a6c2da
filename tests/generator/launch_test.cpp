// Which of a plan's kernels a launch runs, and in which direction.
#include <doctest/doctest.h>

#include "generator/spec/parse.hpp"
#include "tests/support/planned.hpp"

namespace heddle::test {
namespace {

using Variants = std::array<Recipe, 2>;

Variants variants_of(const std::string& text) {
  return {program_of(text).recipe,
          generate(spec::parse(text), target_named("sm_90"), {Variant::generic}).recipe};
}

/// Checks that one twin runs, and that its tiles are not mostly empty.
void check_tiles_are_filled(const Variants& variants, const SizeValues& sizes) {
  const Recipe& recipe = variants[variants[0].accepts(sizes) ? 0 : 1];
  int64_t elements = 1;
  for (const auto& size : sizes) elements *= size.second;
  int64_t running = 0;
  for (const KernelLaunch& launch : recipe.launches) {
    const int64_t threads = launch.blocks.evaluate(sizes) * launch.threads;
    running += threads > 0 ? 1 : 0;
    CHECK(threads <= 2 * elements);
  }
  CHECK(running == 1);
}

}  // namespace

TEST_SUITE("passes") {
  TEST_CASE("a transpose of any extents runs one twin, whose threads mostly have work") {
    const Variants variants = variants_of(quoted_spec("'m', 'n'", "uint8", "{'op': 'transpose'}"));
    for (const int64_t few : {1, 2, 3, 5, 8, 9, 20, 21, 144, 145, 4096}) {
      INFO(few);
      check_tiles_are_filled(variants, {{"m", few}, {"n", 1 << 18}});
      check_tiles_are_filled(variants, {{"m", 1 << 18}, {"n", few}});
    }
  }

  TEST_CASE("so does a permutation that moves whole rows") {
    const Variants variants =
        variants_of(quoted_spec("'a', 'b', 'n'", "uint8", "{'op': 'transpose', 'axes': [1, 0, 2]}"));
    for (const int64_t n : {2, 5, 21, 40, 145, 2049}) {
      INFO(n);
      check_tiles_are_filled(variants, {{"a", 512}, {"b", 512}, {"n", n}});
    }
  }

  TEST_CASE("no tile cuts a short row that moves whole") {
    const Planned planned(quoted_spec("'a', 'b', 'n'", "uint8", "{'op': 'transpose', 'axes': [1, 0, 2]}"));
    for (const int64_t n : {16, 32, 48, 112}) {
      const auto& kernels = planned.plan().launched.kernels;
      const auto launched = std::ranges::find_if(kernels, [&](const ScheduledKernel& own) {
        return own.kernel.is_launched.evaluate({{"a", 512}, {"b", 512}, {"n", n}}) != 0;
      });
      REQUIRE(launched != kernels.end());
      CHECK(launched->tiles().tiling.tile.back() >= n);
    }
  }

  TEST_CASE("a slice with a long step loads only what it keeps") {
    const Planned planned(
        quoted_spec("4096, 4096", "float32", "{'op': 'slice', 'axis': 1, 'start': 0, 'step': 8}"));
    CHECK(element_count(planned.kernel().domain) == 4096 * 512);
  }

  TEST_CASE("each trip starts where the one before it ended") {
    const Planned planned(quoted_spec("1024, 1024, 1024", "complex64", "{'op': 'fftn'}"));
    REQUIRE(planned.kernel_count() == 3);
    for (size_t k = 0; k < 3; ++k)
      CHECK(planned.plan().launched.kernels[k].tiles().tiling.is_backwards == (k == 1));
  }
}

}  // namespace heddle::test
