// Runs on the host those device primitives that are plain C++: the ways of older GPUs, which a test machine
// may not have, and approximations, which are tried on more arguments than a probe takes.
#include <doctest/doctest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <vector>

#include "runtime/reference/random.hpp"

namespace heddle::on_host {
namespace {

unsigned __float_as_uint(float a) { return std::bit_cast<unsigned>(a); }
float __uint_as_float(unsigned a) { return std::bit_cast<float>(a); }

float __double2float_rz(double a) {
  const auto nearest = static_cast<float>(a);
  return std::abs(nearest) > std::abs(a) ? std::nextafter(nearest, 0.0F) : nearest;
}

/// The hardware's approximations are taken to be a little worse than PTX says that they are.
float roughly(double exact) {
  const bool up = reference::random_word(0, std::bit_cast<uint64_t>(exact)) % 2 == 0;
  return static_cast<float>(exact * (up ? 1 + 0x1p-22 : 1 - 0x1p-22));
}
float rough_reciprocal(float a) { return roughly(1.0 / a); }
float rough_reciprocal_root(float a) { return roughly(1 / std::sqrt(double{a})); }

#define __device__
#define __forceinline__ inline
#include "templates/float8.cuh"
#include "templates/polar.cuh"
#undef __device__
#undef __forceinline__

/// How far a float lies from the truth, in units of its last place. A wrong zero, infinity or NaN is far off.
double ulps_off(float found, double truth) {
  const auto nearest = static_cast<float>(truth);
  if (std::isnan(found) || std::isnan(truth)) return std::isnan(found) == std::isnan(truth) ? 0 : HUGE_VAL;
  if (std::signbit(found) != std::signbit(truth)) return HUGE_VAL;
  if (std::isinf(nearest) || truth == 0) return found == nearest ? 0 : HUGE_VAL;
  return std::abs(found - truth) / std::ldexp(1.0, std::max(std::ilogb(truth), FLT_MIN_EXP - 1) - 23);
}

TEST_SUITE("printer") {
  TEST_CASE("8-bit floats convert without their instructions as the reference does") {
    int wrong = 0;
    const auto check = [&](auto a) {
      wrong += heddle::to_float8_e4m3(a) != reference::encode(DType::float8_e4m3fn, a)[0] ? 1 : 0;
      wrong += heddle::to_float8_e5m2(a) != reference::encode(DType::float8_e5m2, a)[0] ? 1 : 0;
    };
    // Every number of either format, and every tie between two, is a bfloat16.
    for (unsigned bits = 0; bits < 0x10000; ++bits) {
      const float a = __uint_as_float(bits << 16);
      for (const float towards : {0.0F, a, 2 * a}) {
        check(std::nextafter(a, towards));
        check(std::nextafter(double{a}, double{towards}));
      }
    }
    for (const double extreme : {DBL_MAX, -DBL_MAX, DBL_TRUE_MIN}) check(extreme);
    for (unsigned bits = 0; bits < 0x200; ++bits) {
      const auto truth = static_cast<double>(reference::decode(DType::float8_e4m3fn, {bits & 0xff}).real());
      wrong += ulps_off(heddle::from_float8_e4m3(bits), truth) != 0 ? 1 : 0;
    }
    CHECK(wrong == 0);
  }

  TEST_CASE("the modulus and the argument in float32 are within 2 units, and keep the special cases") {
    double worst_modulus = 0;
    double worst_argument = 0;
    const auto check = [&](float x, float y) {
      worst_modulus =
          std::max(worst_modulus, ulps_off(heddle::modulus(x, y), std::hypot(double{x}, double{y})));
      worst_argument =
          std::max(worst_argument, ulps_off(heddle::argument(y, x), std::atan2(double{y}, double{x})));
    };
    std::vector<float> edges{NAN};
    for (const float size :
         {0.0F, FLT_TRUE_MIN, FLT_MIN, 1e-30F, 1.0F, 7.9999995F, 8.0F, 1e30F, FLT_MAX, HUGE_VALF})
      edges.insert(edges.end(), {size, -size});
    for (const float x : edges) {
      for (const float y : edges) check(x, y);
    }
    for (uint64_t i = 0; i < 200000; ++i) {
      const uint64_t word = reference::random_word(1, i);
      const auto x = static_cast<unsigned>(word);
      const auto y = static_cast<unsigned>(word >> 32);
      check(__uint_as_float(x), __uint_as_float(y));
      check(__uint_as_float(x), __uint_as_float(x ^ (y & 0x81ffffff)));  // Of much the same size.
    }
    CHECK(worst_modulus <= 2);
    CHECK(worst_argument <= 2);
    CHECK(heddle::modulus(3, -4) == 5);
    CHECK(heddle::modulus(0, 0.1F) == 0.1F);
  }
}

}  // namespace
}  // namespace heddle::on_host
