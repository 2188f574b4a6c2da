#include "runtime/reference/number.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace heddle::reference {
namespace {

uint64_t sign_bit(FloatFormat format) { return uint64_t{1} << (format.exponent_bits + format.fraction_bits); }

Real decode_narrow_float(FloatFormat format, uint64_t bits) {
  const uint64_t fraction = bits & low_bits(format.fraction_bits);
  const uint64_t exponent = (bits >> format.fraction_bits) & low_bits(format.exponent_bits);
  const bool is_special = exponent == low_bits(format.exponent_bits) &&
                          (format.has_infinity || fraction == low_bits(format.fraction_bits));
  double magnitude = fraction == 0 ? HUGE_VAL : NAN;
  if (!is_special) {
    const uint64_t leading_one = exponent == 0 ? 0 : uint64_t{1} << format.fraction_bits;
    magnitude = std::ldexp(static_cast<double>(leading_one + fraction),
                           std::max(static_cast<int>(exponent), 1) - format.bias() - format.fraction_bits);
  }
  return (bits & sign_bit(format)) != 0 ? -magnitude : magnitude;
}

uint64_t encode_narrow_float(FloatFormat format, Real value) {
  const uint64_t sign = std::signbit(value) ? sign_bit(format) : 0;
  const uint64_t nan = sign_bit(format) - 1;
  const uint64_t overflow =
      format.has_infinity ? low_bits(format.exponent_bits) << format.fraction_bits : nan - 1;
  if (std::isnan(value)) return nan;
  if (std::isinf(value)) return sign | overflow;
  if (value == 0) return sign;
  // Count steps of this binade's spacing. A carry out of the fraction lands in the exponent, as it should.
  const int exponent = std::max(std::ilogb(value), 1 - format.bias());
  const Real steps = std::rint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
  const uint64_t below = static_cast<uint64_t>(exponent + format.bias() - 1) << format.fraction_bits;
  return sign | std::min(below + static_cast<uint64_t>(steps), overflow);
}

Real decode_part(DType dtype, uint64_t bits) {
  if (dtype == DType::float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (dtype == DType::float64) return std::bit_cast<double>(bits);
  if (!is_integer(dtype)) return decode_narrow_float(format_of(dtype), bits);
  if (dtype == DType::boolean) return bits != 0 ? 1 : 0;
  if (is_unsigned(dtype)) return static_cast<Real>(bits);
  const int spare = 64 - 8 * bytes_of(dtype);
  return static_cast<Real>(static_cast<int64_t>(bits << spare) >> spare);
}

uint64_t encode_part(DType dtype, Real value) {
  if (dtype == DType::float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (dtype == DType::float64) return std::bit_cast<uint64_t>(static_cast<double>(value));
  if (!is_integer(dtype)) return encode_narrow_float(format_of(dtype), value);
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  const uint64_t mask = low_bits(8 * bytes_of(dtype));
  const auto most = static_cast<Real>(is_unsigned(dtype) ? mask : mask >> 1);
  const Real nearest = std::clamp(std::rint(value), is_unsigned(dtype) ? 0 : -most - 1, most);
  if (nearest >= 0) return static_cast<uint64_t>(nearest);
  return static_cast<uint64_t>(static_cast<int64_t>(nearest)) & mask;
}

}  // namespace

Complex decode(DType dtype, const Bits& bits) {
  const DType part = component_of(dtype);
  return {decode_part(part, bits[0]), is_complex(dtype) ? decode_part(part, bits[1]) : 0};
}

Bits encode(DType dtype, Complex value) {
  const DType part = component_of(dtype);
  return {encode_part(part, value.real()), is_complex(dtype) ? encode_part(part, value.imag()) : 0};
}

}  // namespace heddle::reference
