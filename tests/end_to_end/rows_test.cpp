// Remaps whose rows start anywhere.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "runtime/reference/dice.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"

namespace heddle::test {
namespace {

/// A permutation of a few ten thousand elements, with some of a crop, a map, an offset and padded rows.
Trial rows_trial(uint64_t seed, bool short_rows = false) {
  reference::Dice dice(seed);
  const auto rank = static_cast<size_t>(short_rows ? 4 : dice.between(2, 4));
  std::vector<int64_t> shape(rank);
  int64_t room = dice.between(20000, 90000);
  for (const int64_t axis : dice.permutation(rank)) {
    shape[axis] = room < 700 ? std::max<int64_t>(room, 2) : dice.spread_between(3, 600);
    if (shape[axis] > 8 && dice.percent(30)) shape[axis] -= shape[axis] % dice.one_of({2, 4, 8});
    room /= shape[axis];
  }
  std::vector<int64_t> axes = dice.permutation(rank);
  if (short_rows) {
    shape = {dice.between(3, 70), dice.between(1, 3), dice.between(2, 12), dice.between(64, 200)};
    axes = dice.percent(50) ? std::vector<int64_t>{1, 3, 2, 0} : std::vector<int64_t>{3, 1, 2, 0};
  }
  std::string ops;
  if (dice.percent(25)) {
    ops +=
        fmt::format(R"({{"op": "slice", "axis": {}, "start": 1}}, )", dice.between(0, std::ssize(shape) - 1));
  }
  const std::string map = R"({"op": "map", "expr": "x + i0 - i1"})";
  const int64_t mapped = dice.between(0, 7);
  if (mapped == 0) ops += map + ", ";
  ops += fmt::format(R"({{"op": "transpose", "axes": [{}]}})", fmt::join(axes, ", "));
  if (mapped == 1) ops += ", " + map;
  if (mapped == 2) ops += R"(, {"op": "cast", "dtype": "complex64"})";

  std::vector<int64_t> strides(rank, 1);
  for (size_t axis = rank - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * shape[axis] + (dice.percent(15) ? dice.between(1, 9) : 0);
  const auto offset = [&] { return dice.percent(25) ? dice.between(1, 40) : 0; };
  const int64_t input_offset = offset();
  const char* dtype = dice.one_of({"uint8", "uint8", "float16", "float32", "complex64"});
  return {.spec = fmt::format(R"({{"input": {{"shape": [{}], "strides": [{}], "offset": {}, "dtype": "{}"}},)"
                              R"( "ops": [{}], "output": {{"offset": {}}}}})",
                              fmt::join(shape, ", "), fmt::join(strides, ", "), input_offset, dtype, ops,
                              offset()),
          .target = dice.percent(25) ? "tiny" : "sm_90",
          .misalignment = dice.percent(25) ? static_cast<int>(dice.between(1, 40)) : 0,
          .seed = seed,
          .random_schedule = true};
}

/// A transpose of narrow elements with views before and after it, which may leave the source's rows no
/// strides.
Trial wandering_trial(uint64_t seed) {
  reference::Dice dice(seed);
  std::vector<int64_t> shape{dice.between(33, 150), dice.between(2, 9), dice.between(33, 150)};
  const std::string input = fmt::format("{}", fmt::join(shape, ", "));
  std::vector<std::string> ops;
  const auto add_view = [&](int64_t axis) {
    const int64_t few = dice.between(1, shape[axis] - 1);
    const char* mode = dice.one_of({"constant", "constant", "edge", "wrap", "reflect"});
    const int64_t kind = dice.between(0, 4);
    if (kind == 0) ops.push_back(fmt::format("{{'op': 'flip', 'axis': {}}}", axis));
    if (kind == 1) ops.push_back(fmt::format("{{'op': 'roll', 'axis': {}, 'shift': {}}}", axis, few));
    if (kind != 2 && kind != 3) return;
    ops.push_back(
        fmt::format("{{'op': 'pad', 'axis': {}, 'before': {}, 'after': 1, 'mode': '{}'}}", axis, few, mode));
    shape[axis] += few + 1;
  };
  add_view(dice.between(0, 2));
  if (dice.percent(15)) {
    std::swap(shape[0], shape[1]);
    ops.push_back(fmt::format("{{'op': 'reshape', 'shape': [{}]}}", fmt::join(shape, ", ")));
  }
  const std::vector<int64_t> axes = dice.one_of<std::vector<int64_t>>({{2, 1, 0}, {1, 2, 0}, {2, 0, 1}});
  ops.push_back(fmt::format("{{'op': 'transpose', 'axes': [{}]}}", fmt::join(axes, ", ")));
  shape = {shape[axes[0]], shape[axes[1]], shape[axes[2]]};
  add_view(dice.between(0, 2));
  if (dice.percent(25)) ops.push_back(fmt::format("{{'op': 'reshape', 'shape': [{}, -1]}}", shape[0]));
  return {.spec = quoted_spec(input, dice.one_of({"uint8", "uint8", "float16"}),
                              fmt::format("{}", fmt::join(ops, ", "))),
          .misalignment = dice.one_of({0, 0, 0, 5}),
          .seed = seed,
          .random_schedule = true};
}

}  // namespace

END_TO_END_TEST("every schedule of transposes whose source rows are flipped, rolled or padded") {
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 200, 80); i > 0; --i)
    trials.push_back(wandering_trial(test_seed() * 1000 + i));
  int offered = 0;
  for (uint64_t seed = 1001; seed <= 1020; ++seed) {
    const Choice choice = program_of(wandering_trial(seed).spec).choices.at(0);
    if (std::ranges::count(choice.candidates, "rows", &Answer::kind) > 0) ++offered;
  }
  // Whole rounds of this one's loads are known to be padding.
  trials.push_back({.spec = quoted_spec("120, 3, 42", "uint8",
                                        "{'op': 'transpose'}, {'op': 'pad', 'axis': 2, 'before': 16, "
                                        "'after': 1}, {'op': 'reshape', 'shape': [42, -1]}"),
                    .misalignment = 5,
                    .seed = 2599,
                    .random_schedule = true});
  CHECK(offered >= 3);
  check_all(trials, backend);
}

END_TO_END_TEST("every schedule of random permutations whose rows start anywhere") {
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 300, 80); i > 0; --i)
    trials.push_back(rows_trial(test_seed() * 1000 + i));
  check_all(trials, backend);
}

END_TO_END_TEST("every schedule of permutations whose short rows are joined") {
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 120, 40); i > 0; --i) {
    trials.push_back(rows_trial(test_seed() * 1000 + i, true));
    if (i % 4 != 0) continue;
    // Any extent but the first, which is the short one, may wait for the launch.
    std::vector<std::string> shape{std::to_string(5 + i % 50), "2", "7", "131"};
    const std::string extent = std::exchange(shape[1 + i % 3], R"("n")");
    trials.push_back(
        {.spec = pipeline_of(fmt::format("{}", fmt::join(shape, ", ")), i % 8 == 0 ? "uint8" : "float32",
                             R"({"op": "transpose", "axes": [1, 3, 2, 0]})"),
         .sizes = {{"n", std::stoi(extent)}},
         .misalignment = i % 5,
         .seed = test_seed() + i,
         .random_schedule = true});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("every schedule of odd transposes with sizes given at launch") {
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 36, 12); i > 0; --i) {
    const char* dtype = std::array{"uint8", "float16", "float32"}.at(i % 3);
    const std::string ops = R"({"op": "transpose", "axes": [0, 2, 1]})";
    const std::array specs{pipeline_of(i % 5 == 0 ? R"("m", 3, "n")" : R"(2, "m", "n")", dtype,
                                       i % 5 == 0 ? R"({"op": "transpose"})" : ops),
                           pipeline_of(fmt::format(R"("m", {}, {})", 40 + i, 3 + 2 * i), dtype, ops)};
    const SizeValues sizes{{"m", 131 + i}, {"n", i % 4 == 0 ? 16 * i : 301 - i}};
    trials.push_back({.spec = specs.at(i % 2),
                      .sizes = i % 2 == 0 ? sizes : SizeValues{{"m", i}},
                      .misalignment = i % 7,
                      .seed = test_seed() + i,
                      .any_bits = true,
                      .random_schedule = true});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("every schedule of short records taken apart into odd rows") {
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 60, 20); i > 0; --i) {
    const std::string shape = fmt::format("{}, 2, {}, {}", 3 + i % 5, 101 + 2 * i, 8 * (1 + i % 5));
    trials.push_back({.spec = pipeline_of(shape, std::array{"uint8", "float16", "float32"}.at(i % 3),
                                          R"({"op": "transpose", "axes": [3, 1, 0, 2]})"),
                      .misalignment = i % 7 / 5,
                      .seed = test_seed() + i,
                      .any_bits = true,
                      .random_schedule = true});
  }
  check_all(trials, backend);
}

TEST_CASE("narrow elements in odd rows move as whole words") {
  for (const char* shape : {"1, 4099, 8191", "999, 121, 73", "2000, 37, 1001"}) {
    const Program program =
        program_of(pipeline_of(shape, "uint8", R"({"op": "transpose", "axes": [0, 2, 1]})"));
    const sim::Counters counters = sim::sample(program, {}, 32).front();
    INFO(shape);
    CHECK(counters.loads.useful_bytes > 64 * counters.loads.requests);
    CHECK(counters.stores.useful_bytes > 64 * counters.stores.requests);
  }
}

TEST_CASE("short odd rows are stored in whole sectors, and records are taken apart with few conflicts") {
  const auto counters_of = [](const char* shape, const std::string& axes) {
    const std::string ops = R"({"op": "transpose", "axes": [)" + axes + "]}";
    return sim::sample(program_of(pipeline_of(shape, "uint8", ops)), {}, 32).front();
  };
  const sim::Counters joined = counters_of("117, 9, 416, 305", "1, 3, 2, 0");
  CHECK(joined.stores.efficiency() > 0.97);
  const sim::Counters records = counters_of("61, 300, 211, 24", "3, 1, 0, 2");
  CHECK(records.shared_loads.wavefronts < 3 * records.shared_loads.requests);
}

}  // namespace heddle::test
