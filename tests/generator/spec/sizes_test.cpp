// Size expressions, and the extents that views make of those that a launch gives.
#include <fmt/core.h>

#include "runtime/reference/dice.hpp"
#include "tests/generator/spec/parsing.hpp"

namespace heddle::spec::test {
namespace {

std::string with_offset(const std::string& size) {
  return json("{'input': {'shape': [], 'dtype': 'int8', 'offset': '" + size + "'}}");
}

std::string extent_after(const std::string& extent, const std::string& ops) {
  return pipeline_of(chain("['" + extent + "']", "int8", ops)).outputs[0].shape.at(0).spelling();
}

/// Its text, and its value; none if it divides by 0.
std::pair<std::string, std::optional<int64_t>> random_size(reference::Dice& dice, const SizeValues& values,
                                                           int depth) {
  if (depth == 0) {
    const std::string name = dice.one_of({"a", "b", "c"});
    const int64_t number = dice.between(-8, 8);
    return dice.percent(60) ? std::pair(name, values.at(name)) : std::pair(std::to_string(number), number);
  }
  const auto [left, x] = random_size(dice, values, depth - 1);
  const auto [right, y] = random_size(dice, values, static_cast<int>(dice.between(0, depth - 1)));
  const std::string symbol = dice.one_of({"+", "-", "*", "//", "//", "min", "max"});
  const std::string text = symbol.size() == 3 ? fmt::format("{}({}, {})", symbol, left, right)
                                              : fmt::format("({} {} {})", left, symbol, right);
  if (!x || !y || (symbol == "//" && y == 0)) return {text, std::nullopt};
  if (symbol == "//") return {text, static_cast<int64_t>(std::floor(static_cast<double>(*x) / *y))};
  if (symbol.size() == 3) return {text, symbol == "min" ? std::min(*x, *y) : std::max(*x, *y)};
  return {text, symbol == "+" ? *x + *y : symbol == "-" ? *x - *y : *x * *y};
}

/// As `range(n)[start:stop:step]` is defined.
std::vector<int64_t> python_slice(int64_t n, std::optional<int64_t> start, std::optional<int64_t> stop,
                                  int64_t step) {
  const auto place = [&](int64_t i) {
    return std::clamp<int64_t>(i < 0 ? i + n : i, step < 0 ? -1 : 0, step < 0 ? n - 1 : n);
  };
  const int64_t end = stop ? place(*stop) : step < 0 ? -1 : n;
  std::vector<int64_t> taken;
  for (int64_t i = start ? place(*start) : step < 0 ? n - 1 : 0; step < 0 ? i > end : i < end; i += step)
    taken.push_back(i);
  return taken;
}

TEST_SUITE("spec") {
  TEST_CASE("sizes have Python's precedence, and one spelling") {
    const auto spelled = [](const std::string& size) {
      return pipeline_of(with_offset(size)).input.offset.spelling();
    };
    CHECK(spelled("n//2+1") == "n // 2 + 1");
    CHECK(spelled("1 + (n - 400) // 160") == spelled("(n - 240) // 160"));
    CHECK(spelled("(4 * n + 6) // 2") == "2 * n + 3");
    CHECK(spelled("-n // 2") == "(-n) // 2");
    CHECK(spelled("-(n // 2)") == "-(n // 2)");
    CHECK(spelled("n // 2 * 3") == "3 * (n // 2)");
    CHECK(spelled("max(0, 2 * n - 4)") == "2 * max(n - 2, 0)");
    CHECK(spelled("7 - 2 - 9 // -2") == "10");
    CHECK(result_of(chain("['n // 2 + m']", "int8", ""), {{"n", 9}}) == "[m + 4] int8");
  }

  TEST_CASE("a random size has its value, whether its names are fixed or not") {
    reference::Dice dice(5);
    for (int trial = 0; trial < 300; ++trial) {
      const SizeValues values{
          {"a", dice.between(-20, 20)}, {"b", dice.between(-3, 3)}, {"c", dice.between(0, 99)}};
      const auto size = random_size(dice, values, 3);
      if (!size.second) continue;
      CAPTURE(size.first);
      CHECK(pipeline_of(with_offset(size.first), values).input.offset.constant() == *size.second);
      CHECK(pipeline_of(with_offset(size.first)).input.offset.evaluate(values) == *size.second);
    }
  }

  TEST_CASE("a wrong size is refused at its place") {
    const std::pair<std::string, std::string> rows[] = {
        {"n / 2", "at character 3, a size takes the operators + - * and //"},
        {"n +", "expected an integer or a name, found the end"},
        {"(n", "expected \")\""},
        {"n + 1.5", "found \"1.5\""},
        {"n + 99999999999999999999", "64 bits"},
        {"sqrt(n)", "only min and max"},
        {"n // (m - m)", "divides by 0"},
        {"3 - 4", "is -1, but must be at least 0"},
        {"2 * pi", "reserved"},
        {"n * 1000000000000 * 1000000000000", "overflows"},
        {repeated("(", 70) + "n" + repeated(")", 70), "nested"},
        {repeated("(a + b + c + d + 1)", 9, " * "), "limit of 256 terms"},
        {"n" + repeated(" // m", 30), "24 levels"},
    };
    for (const auto& row : rows)
      check_refused(chain("['" + row.first + "']", "int8", ""), "input.shape[0]", row.second);
    const std::string crop = "{'op': 'slice', 'axis': 0, 'start': 'a', 'stop': 'b'}";
    check_refused(chain("['n']", "int8", repeated(crop, 9, ",")), "ops[", "fix them");
  }

  TEST_CASE("a slice clamps only where a launch could need it") {
    const auto sliced = [](const std::string& extent, const std::string& keys) {
      return extent_after(extent, "{'op': 'slice', 'axis': 0, " + keys + "}");
    };
    for (const char* keys : {"'start': 2", "'start': 1, 'stop': -1", "'stop': -2", "'start': -3, 'step': -1"})
      CHECK(sliced("n", keys) == "max(n - 2, 0)");
    CHECK(sliced("n", "'start': -3") == sliced("n", "'stop': 3"));
    CHECK(sliced("n", "'step': 2") == "(n + 1) // 2");
    CHECK(sliced("n", "'stop': 'n // 4 * 4'") == "4 * (n // 4)");
    CHECK(sliced("n - m", "'step': -1") == "n - m");
    const std::string padded = "{'op': 'pad', 'axis': 0, 'after': 56}, ";
    CHECK(extent_after("n", padded + "{'op': 'slice', 'axis': 0, 'start': 50}") == "n + 6");
    CHECK(extent_after(
              "n", padded + "{'op': 'frame', 'axis': 0, 'length': 56, 'hop': 56}, "
                            "{'op': 'reshape', 'shape': [-1]}, {'op': 'slice', 'axis': 0, 'stop': 'n'}") ==
          "n");
  }

  TEST_CASE("a slice follows Python at every launch") {
    using Bound = std::pair<std::string, std::function<std::optional<int64_t>(int64_t n, int64_t k)>>;
    const Bound bounds[] = {{"null", [](int64_t, int64_t) { return std::nullopt; }},
                            {"2", [](int64_t, int64_t) { return 2; }},
                            {"-1", [](int64_t, int64_t) { return -1; }},
                            {"-4", [](int64_t, int64_t) { return -4; }},
                            {"9223372036854775807", [](int64_t, int64_t) { return INT64_MAX; }},
                            {"'k'", [](int64_t, int64_t k) { return k; }},
                            {"'n // 2'", [](int64_t n, int64_t) { return n / 2; }},
                            {"'n - 3'", [](int64_t n, int64_t) { return n - 3; }},
                            {"'-1 - n // 3'", [](int64_t n, int64_t) { return -1 - n / 3; }}};
    for (const int64_t step : {1, 3, -1, -2}) {
      for (const Bound& start : bounds) {
        for (const Bound& stop : bounds) {
          const std::string keys =
              fmt::format("'start': {}, 'stop': {}, 'step': {}", start.first, stop.first, step);
          const Op op =
              pipeline_of(chain("['n']", "int8", "{'op': 'slice', 'axis': 0, " + keys + "}")).ops[0];
          const Slice& slice = std::get<Slice>(op.action);
          bool agrees = true;
          for (const int64_t n : {0, 1, 2, 5, 6}) {
            for (const int64_t k : {-7, -5, -1, 0, 1, 5, 7}) {
              const SizeValues sizes{{"n", n}, {"k", k}};
              std::vector<int64_t> taken(op.shape[0].evaluate(sizes));
              for (int64_t i = 0; i < std::ssize(taken); ++i)
                taken[i] = slice.start.evaluate(sizes) + i * slice.step;
              agrees = agrees && taken == python_slice(n, start.second(n, k), stop.second(n, k), step);
            }
          }
          CHECK_MESSAGE(agrees, keys);
        }
      }
    }
  }

  TEST_CASE("extents that are sums can be merged and split") {
    CHECK(result_of(chain("['a + 1', 'b - 2', 6]", "int8",
                          "{'op': 'reshape', 'shape': [-1, '2 * a + 2']}")) == "[3 * b - 6, 2 * a + 2] int8");
    check_refused(chain("['a + 1', 'b']", "int8", "{'op': 'reshape', 'shape': [-1, 'a + 2']}"),
                  "ops[0].shape", "a is not known until launch");
  }

  TEST_CASE("a slice with a length has just that extent, and must lie within its axis") {
    const auto sliced = [](const std::string& extent, const std::string& keys) {
      return chain("[" + extent + "]", "int8", "{'op': 'slice', 'axis': 0, " + keys + "}");
    };
    CHECK(result_of(sliced("'n'", "'start': 1, 'length': 'n - 2'")) == "[n - 2] int8");
    CHECK(result_of(sliced("7", "'start': 6, 'step': -3, 'length': 3")) == "[3] int8");
    check_refused(sliced("7", "'start': 5, 'step': -3, 'length': 3"), "ops[0].length", "do not lie within");
    check_refused(sliced("7", "'start': 5, 'length': 3"), "ops[0].length", "3 elements from index 5 on");
    check_refused(sliced("7", "'stop': 5, 'length': 3"), "ops[0].stop", "cannot stand beside");
  }

  TEST_CASE("a size is read off an extent that is linear in it") {
    const auto solved = [](const std::string& size, int64_t value) {
      SizeValues known{{"m", 5}};
      return solve(pipeline_of(with_offset(size)).input.offset, value, known) ? known.at("n") : -99;
    };
    CHECK(solved("n", 7) == 7);
    CHECK(solved("2 * n * m + n - 1", 32) == 3);
    CHECK(solved("m // 2 - n", 0) == 2);
    for (const char* size : {"n // 2", "n * n", "n + k", "m", "n * (m - 5)"}) CHECK(solved(size, 4) == -99);
  }
}

}  // namespace
}  // namespace heddle::spec::test
