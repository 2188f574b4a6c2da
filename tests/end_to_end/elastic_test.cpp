// Transposes whose extents the launch gives, in tiles that take their shape from those.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "generator/spec/parse.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

/// Of about so many elements, with extents of every magnitude. A few are fixed in the spec.
Trial random_transpose(reference::Dice& dice, int64_t elements) {
  const auto rank = static_cast<size_t>(dice.between(2, 5));
  Trial trial{.misalignment = static_cast<int>(dice.one_of({0, 0, 1, 3})), .seed = dice.word() % 1000};
  nlohmann::json spec{{"input", {{"dtype", dice.one_of({"uint8", "uint8", "float16", "float32"})}}}};
  nlohmann::json& shape = spec["input"]["shape"];
  const std::vector<int64_t> order = dice.permutation(rank);
  for (const int64_t axis : order) {
    const int64_t extent = axis == order.back() ? elements : dice.spread_between(1, elements);
    elements = std::max<int64_t>(elements / extent, 1);
    const std::string name = fmt::format("e{}", axis);
    shape[axis] = axis != order.front() && dice.percent(15) ? nlohmann::json(extent) : nlohmann::json(name);
    if (shape[axis].is_string()) trial.sizes[name] = extent;
  }
  std::vector<int64_t> axes = dice.permutation(rank);
  while (std::ranges::is_sorted(axes)) axes = dice.permutation(rank);
  spec["ops"].push_back({{"op", "transpose"}, {"axes", axes}});
  if (dice.percent(15)) spec["ops"].push_back({{"op", "map"}, {"expr", "x + i0 - i1"}});
  if (dice.percent(15)) {
    spec["operands"]["w"] = {{"shape", {shape[axes.back()]}}, {"dtype", "float32"}};
    spec["ops"].push_back({{"op", "map"}, {"expr", "x * w"}});
  }
  if (dice.percent(15)) {
    // Rows with gaps between them, from an offset.
    std::string stride = "1";
    for (size_t axis = rank; axis-- > 0;) {
      spec["input"]["strides"][axis] = stride;
      stride = fmt::format("({} * {} + {})", stride,
                           shape[axis].is_string() ? shape[axis].get<std::string>() : shape[axis].dump(),
                           dice.between(0, 3));
    }
    spec["input"]["offset"] = dice.between(0, 20);
  }
  trial.spec = spec.dump();
  return trial;
}

bool runs_elastic(const Trial& trial) {
  const auto runs = [&](const ScheduledKernel& own) {
    return own.kernel.is_elastic && own.kernel.is_launched.evaluate(trial.sizes) != 0;
  };
  return std::ranges::any_of(Planned(trial.spec, trial.target, {Variant::generic}).plan().launched.kernels,
                             runs);
}

}  // namespace

TEST_SUITE("end_to_end") {
  TEST_CASE("an elastic tile is well filled, whatever the extents") {
    const std::string spec =
        quoted_spec("'a', 'b', 'c', 'd'", "uint8", "{'op': 'transpose', 'axes': [1, 3, 2, 0]}");
    const Recipe recipe = generate(spec::parse(spec), target_named("sm_90"), {Variant::generic}).recipe;
    REQUIRE(recipe.launches.size() == 2);
    reference::Dice dice(test_seed());
    for (int trial = 0; trial < 300; ++trial) {
      SizeValues sizes;
      int64_t elements = 1;
      for (const int64_t axis : dice.permutation(4))
        elements *= sizes[std::string(1, "abcd"[axis])] =
            dice.spread_between(1, std::max<int64_t>((1 << 28) / elements, 1));
      INFO(Size::named("a").given(sizes), Size::named("b").given(sizes), Size::named("c").given(sizes),
           Size::named("d").given(sizes));
      CHECK(recipe.launches[0].blocks.evaluate(sizes) == 0);
      CHECK(recipe.launches[1].blocks.evaluate(sizes) <= 1 + elements / 4096);
    }
  }

  TEST_CASE("strides beyond 32 bits are left to the kernel with a fixed tile") {
    const std::string spec = quoted_spec("'m', 'n'", "uint8", "{'op': 'transpose'}");
    CHECK(runs_elastic({spec, {{"m", 3}, {"n", 2'000'000'001}}}));
    CHECK(!runs_elastic({spec, {{"m", 3}, {"n", 3'000'000'001}}}));
  }

  TEST_CASE("an elastic tile reaches offsets beyond 32 bits") {
    const Planned planned(quoted_spec("'m', 'n'", "uint8", "{'op': 'transpose'}"), "sm_90",
                          {Variant::generic});
    const sim::Counters counters = planned.sample({{"m", 7}, {"n", 2'000'000'001}}).back();
    CHECK(counters.stores.useful_bytes > 16'000 * counters.blocks);
    CHECK(counters.blocks > 0);
  }
}

END_TO_END_TEST("random transposes in elastic tiles") {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int left = trial_count(backend, 120, 120); left > 0; --left) {
    trials.push_back(random_transpose(dice, dice.spread_between(5000, 300000)));
    trials.back().random_schedule = dice.percent(30);
  }
  CHECK(2 * std::ranges::count_if(trials, runs_elastic) > std::ssize(trials));
  check_all(trials, backend);
}

}  // namespace heddle::test
