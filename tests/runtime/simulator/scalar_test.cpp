#include "runtime/simulator/scalar.hpp"

#include <doctest/doctest.h>

#include "runtime/reference/number.hpp"

namespace heddle::sim::scalar {

TEST_SUITE("simulator") {
  TEST_CASE("narrow floats round as the reference does, at and beside every tie") {
    int wrong = 0;
    for (const DType dtype : {DType::float16, DType::bfloat16, DType::float8_e4m3fn, DType::float8_e5m2}) {
      const FloatFormat format = format_of(dtype);
      const auto value_of = [&](unsigned bits) {
        return static_cast<double>(reference::decode(dtype, {bits}).real());
      };
      const unsigned sign = 1U << (8 * bytes_of(dtype) - 1);
      for (unsigned bits = 0; std::isfinite(value_of(bits)); bits += bits < 128 ? 1 : 3) {
        const double tie = value_of(bits) + (value_of(bits | 1) - value_of(bits & ~1U)) / 2;
        for (const double x :
             {value_of(bits), tie, -std::nextafter(tie, 0), std::nextafter(tie, HUGE_VAL), 2 * tie}) {
          wrong += static_cast<int>(to_narrow_float(x, format) != reference::encode(dtype, x)[0]);
        }
        wrong += static_cast<int>(from_narrow_float(bits | sign, format) != -value_of(bits));
      }
      CHECK(std::isnan(from_narrow_float(to_narrow_float(NAN, format), format)));
    }
    CHECK(wrong == 0);
    CHECK(to_narrow_float(-HUGE_VAL, format_of(DType::float16)) == 0xfc00);
    CHECK(to_narrow_float(-HUGE_VAL, format_of(DType::float8_e4m3fn)) == 0xfe);
  }

  TEST_CASE("scalar edge cases follow numpy and PTX") {
    CHECK(floor_divide(int64_t{-7}, int64_t{2}) == -4);
    CHECK(floor_modulo(int64_t{7}, int64_t{-2}) == -1);
    CHECK(floor_divide(int64_t{7}, int64_t{0}) == 0);
    CHECK(floor_divide(INT64_MIN, int64_t{-1}) == INT64_MIN);
    CHECK(floor_divide(1.0, 0.1) == 9);
    CHECK(floor_modulo(-1.0, 3.0) == 2);
    CHECK(std::isnan(floor_modulo(1.0, 0.0)));
    CHECK(saturate<int>(2.5) == 2);
    CHECK(saturate<int64_t>(0x1p63) == INT64_MAX);
    CHECK(saturate<unsigned>(-1) == 0);
    CHECK(saturate<int64_t>(NAN) == 0);
    CHECK(permute_bytes(0x03020180, 0x07060504, 0x8740) == 0xff070480);
  }
}

}  // namespace heddle::sim::scalar
