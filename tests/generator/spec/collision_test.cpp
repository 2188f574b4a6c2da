#include "generator/spec/collision.hpp"

#include <doctest/doctest.h>

#include <numeric>
#include <random>
#include <set>

namespace heddle::spec {
namespace {

using Integers = std::vector<int64_t>;

bool collides_by_enumeration(const Integers& shape, const Integers& strides) {
  Integers addresses{0};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Integers wider;
    for (const int64_t address : addresses) {
      for (int64_t i = 0; i < shape[axis]; ++i) wider.push_back(address + i * strides[axis]);
    }
    addresses = wider;
  }
  return std::set(addresses.begin(), addresses.end()).size() < addresses.size();
}

void check_witness(const Collision& collision, const Integers& shape, const Integers& strides) {
  REQUIRE(collision.first.size() == shape.size());
  CHECK(collision.first != collision.second);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    CHECK(std::min(collision.first[axis], collision.second[axis]) >= 0);
    CHECK(std::max(collision.first[axis], collision.second[axis]) < shape[axis]);
  }
  const auto address = [&](const Integers& at) {
    return std::inner_product(at.begin(), at.end(), strides.begin(), int64_t{0});
  };
  CHECK(address(collision.first) == address(collision.second));
}

TEST_SUITE("spec") {
  TEST_CASE("the collision search agrees with enumeration") {
    std::mt19937 random(1);
    int collisions = 0;
    for (int trial = 0; trial < 3000; ++trial) {
      Integers shape(random() % 5);
      Integers strides(shape.size());
      for (int64_t& extent : shape) extent = random() % 6;
      for (int64_t& stride : strides) stride = static_cast<int64_t>(random() % 41) - 20;
      const auto collision = find_collision(shape, strides);
      REQUIRE(collision.has_value() == collides_by_enumeration(shape, strides));
      if (!collision) continue;
      ++collisions;
      check_witness(*collision, shape, strides);
    }
    CHECK(collisions > 200);
  }

  TEST_CASE("two interleaved axes are decided at any size") {
    const Integers strides{10000019, -10000079};  // Both prime.
    CHECK_FALSE(find_collision(Integers{10000079, 20000000}, strides));
    const Integers shape{10000080, 20000000};
    check_witness(find_collision(shape, strides).value(), shape, strides);
  }

  TEST_CASE("the collision search gives up on a hard subset sum") {
    std::mt19937_64 random(2);
    Integers strides(32);
    for (int64_t& stride : strides) stride = static_cast<int64_t>(random() >> 6);
    CHECK(find_collision(Integers(32, 2), strides).value().describe().starts_with("a bounded search"));
  }
}

}  // namespace
}  // namespace heddle::spec
