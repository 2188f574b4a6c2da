// What the less obvious instructions compute for one thread. templates/ holds their device versions.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "generator/support/dtype.hpp"
#include "generator/support/integer.hpp"

namespace heddle::sim::scalar {

inline std::uint32_t permute_bytes(std::uint32_t a, std::uint32_t b, std::int64_t selector) {
  const std::uint64_t bytes = std::uint64_t{b} << 32 | a;
  std::uint32_t result = 0;
  for (int k = 0; k < 4; ++k, selector >>= 4) {
    const std::uint32_t byte = bytes >> (selector & 7) * 8 & 0xff;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << k * 8;
  }
  return result;
}

inline int64_t floor_divide(int64_t a, int64_t b) {
  if (b == -1) return static_cast<int64_t>(0 - static_cast<std::uint64_t>(a));
  return b == 0 ? 0 : floor_div(a, b);
}

inline int64_t floor_modulo(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : floor_mod(a, b); }

template <class Float>
Float floor_modulo(Float a, Float b) {
  const Float rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(Float{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class Float>
Float floor_divide(Float a, Float b) {
  if (b == 0) return a / b;
  const Float rest = std::fmod(a, b);
  Float whole = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) whole -= 1;
  if (whole == 0) return std::copysign(Float{0}, a / b);
  const Float below = std::floor(whole);
  return whole - below > Float{0.5} ? below + 1 : below;
}

template <class Integer>
Integer saturate(double x) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(x)) return 0;
  x = std::nearbyint(x);
  if (x >= static_cast<double>(Limits::max())) return Limits::max();
  return x <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<Integer>(x);
}

/// The bits of the nearest float of a narrow format, which saturates if it has no infinity.
inline std::uint32_t to_narrow_float(double x, FloatFormat format) {
  const auto [exponent_bits, fraction_bits, has_infinity] = format;
  const std::uint32_t nan = (1U << (exponent_bits + fraction_bits)) - 1;
  if (std::isnan(x)) return nan;
  const std::uint32_t sign = std::signbit(x) ? nan + 1 : 0;
  const std::uint32_t highest = has_infinity ? nan >> fraction_bits << fraction_bits : nan - 1;
  const int exponent = std::max(std::ilogb(x), 1 - format.bias());
  if (exponent > format.bias() + 1) return sign | highest;
  // The significand's leading 1 carries into the exponent field, as does rounding up to a power of two.
  const double significand = std::nearbyint(std::ldexp(std::abs(x), fraction_bits - exponent));
  return sign | std::min(highest, ((exponent + format.bias() - 1) << fraction_bits) +
                                      static_cast<std::uint32_t>(significand));
}

/// Ignores the bits above the format's.
inline float from_narrow_float(std::uint32_t bits, FloatFormat format) {
  const std::uint32_t one = 1U << format.fraction_bits;
  const std::uint32_t sign = one << format.exponent_bits;
  const std::uint32_t fields = bits % sign;
  const auto exponent = static_cast<int>(fields / one);
  float size = std::ldexp(static_cast<float>(fields % one + (exponent == 0 ? 0 : one)),
                          std::max(exponent, 1) - format.bias() - format.fraction_bits);
  if (format.has_infinity ? fields >= sign - one : fields == sign - 1)
    size = fields % one == 0 ? INFINITY : NAN;
  return (bits & sign) != 0 ? -size : size;
}

}  // namespace heddle::sim::scalar
