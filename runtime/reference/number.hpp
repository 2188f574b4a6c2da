// Elements of every type as numbers of one type, wide enough to hold each of them exactly.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <limits>

#include "generator/support/dtype.hpp"

namespace heddle::reference {

using std::int64_t;
using std::uint64_t;

using Real = long double;
using Complex = std::complex<Real>;
static_assert(std::numeric_limits<Real>::digits >= 64, "long double must hold every 64-bit integer");

/// The bits of an element's real and imaginary parts, each zero-extended.
using Bits = std::array<uint64_t, 2>;

Complex decode(DType dtype, const Bits& bits);
/// Rounds as the `cast` op does. A real type takes the real part.
Bits encode(DType dtype, Complex value);
inline Complex round_to(DType dtype, Complex value) { return decode(dtype, encode(dtype, value)); }

/// The widths of the fields of a float type, or of a complex type's parts.
struct FloatFormat {
  int exponent_bits;
  int fraction_bits;

  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

constexpr FloatFormat format_of(DType dtype) {
  switch (component_of(dtype)) {
    case DType::float16: return {5, 10};
    case DType::bfloat16: return {8, 7};
    case DType::float32: return {8, 23};
    default: return {11, 52};
  }
}

/// The low `count` bits set, for a count from 1 to 64.
constexpr uint64_t low_bits(int count) { return ~uint64_t{0} >> (64 - count); }

}  // namespace heddle::reference
