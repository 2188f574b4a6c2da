// Random index expressions, built both symbolically and on plain numbers.
#include <doctest/doctest.h>

#include "generator/builders/access.hpp"
#include "generator/layout/division.hpp"
#include "generator/layout/evaluator.hpp"
#include "runtime/reference/dice.hpp"

namespace heddle {
namespace {

using Column = Evaluator::Column;

constexpr size_t kPoints = 48;
constexpr int64_t kLaunchSize = 21;

/// An index, and what it must be at each point.
struct Known {
  Index index;
  Column values;
};

class IndexFuzzer {
 public:
  explicit IndexFuzzer(uint64_t seed) : dice_(seed), evaluate_(kPoints, {{"n", kLaunchSize}}) {
    for (const char* name : {"a", "b", "c"}) {
      const int64_t count = dice_.one_of({2, 6, 32, 100, 4096});
      Column values{0, count - 1};
      while (values.size() < kPoints) values.push_back(dice_.between(0, count - 1));
      known_.push_back({Index::variable(name, count, kByThread), values});
      evaluate_.bind(known_.back().index, values);
    }
  }

  /// Makes one more expression of earlier ones, and checks all that the algebra says of it.
  void grow() {
    const Known made = combine(dice_.one_of(known_), dice_.one_of(known_));
    REQUIRE(evaluate_(made.index) == made.values);
    const auto [least, most] = std::ranges::minmax(made.values);
    REQUIRE((made.index.range().least <= least && most <= made.index.range().most));
    if (is_multiple(made.index, 4))
      REQUIRE(std::ranges::all_of(made.values, [](int64_t x) { return x % 4 == 0; }));
    const int64_t bound = dice_.one_of(made.values) + dice_.between(0, 1);
    REQUIRE(evaluate_(Condition::less(made.index, bound)) ==
            mapped(made, made, [&](int64_t x, int64_t) { return x < bound ? 1 : 0; }));
    if (std::max(-made.index.range().least, made.index.range().most) < int64_t{1} << 28)
      known_.push_back(made);
  }

 private:
  template <class Function>
  static Column mapped(const Known& a, const Known& b, const Function& function) {
    Column values(kPoints);
    std::ranges::transform(a.values, b.values, values.begin(), function);
    return values;
  }

  Known combine(const Known& a, const Known& b) {
    const int64_t k = dice_.one_of({1, 2, 3, 4, 6, 8, 12, 32});
    const int64_t shift = dice_.percent(50) ? 0 : dice_.between(-40, 40);
    const bool at_launch = a.index.range().least + shift >= 0 && dice_.percent(15);
    const int64_t divisor = at_launch ? k * kLaunchSize : k;
    const Division parts = divide(a.index + shift, at_launch ? Size::named("n", {1, 1000}) * k : Size(k));
    const auto quotient = [=](int64_t x, int64_t) { return floor_div(x + shift, divisor); };
    const auto remainder = [=](int64_t x, int64_t y) { return x + shift - quotient(x, y) * divisor; };
    switch (dice_.between(0, 6)) {
      case 0: return {parts.quotient, mapped(a, b, quotient)};
      case 1: return {parts.remainder, mapped(a, b, remainder)};
      case 2:
        return {min(a.index, b.index), mapped(a, b, [](int64_t x, int64_t y) { return std::min(x, y); })};
      case 3: return {a.index * b.index, mapped(a, b, std::multiplies())};
      case 4: return {a.index - b.index * k, mapped(a, b, [=](int64_t x, int64_t y) { return x - y * k; })};
      default:
        return {recombine(a.index * k + b.index),
                mapped(a, b, [=](int64_t x, int64_t y) { return x * k + y; })};
    }
  }

  reference::Dice dice_;
  Evaluator evaluate_;
  std::vector<Known> known_;
};

}  // namespace

TEST_SUITE("layout") {
  TEST_CASE("simplifying keeps an index's values, and its range, multiples and conditions are true") {
    for (uint64_t seed = 1; seed <= 600; ++seed) {
      INFO("seed ", seed);
      IndexFuzzer fuzzer(seed);
      for (int step = 0; step < 30; ++step) fuzzer.grow();
    }
  }

  TEST_CASE("digits that are taken apart and put together leave no division") {
    const Index position = Index::variable("position", 7 * 11 * 13, kByThread);
    const Shape shape{7, 11, 13};
    CHECK(dot(unflatten(position, shape), dense_strides(shape)) == position);
    // Here the remainder by 21 forgets the one by 42.
    const Index start = divide(Index::variable("tile", 100000, kByBlock), 42).remainder * 16;
    const Index place = start + Index::variable("thread", 16, kByThread);
    CHECK(dot(unflatten(place, {32, 21}), dense_strides({32, 21})) == place);
  }

  TEST_CASE("a rotation keeps neighbours a constant apart") {
    const Index thread = Index::variable("thread", 32, kByThread);
    const auto rotated = [&](int64_t k) { return divide(thread * 4 + k + 64, 128).remainder; };
    CHECK(rotated(3) - rotated(0) == 3);
    CHECK(is_multiple(rotated(0), 4));
    CHECK_FALSE(is_multiple(rotated(2), 4));
  }
}

}  // namespace heddle
