// Properties of the element types.
#pragma once

#include <array>
#include <complex>
#include <limits>
#include <string_view>

#include "heddle/dtype.hpp"

namespace heddle {

/// The fields of a float type, or of a complex type's parts.
struct FloatFormat {
  int exponent_bits = 0;
  int fraction_bits = 0;
  /// A format with none holds numbers at its highest exponent too, and is NaN only with all bits set.
  bool has_infinity = true;

  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

struct DTypeInfo {
  enum class Kind { signed_integer, unsigned_integer, real, complex };

  DType dtype;
  std::string_view name;
  int bytes;
  Kind kind;
  FloatFormat format = {};
  DType component = {};  ///< Of a complex type.
};

/// In the order of `DType`.
inline constexpr auto kDTypes = [] {
  using enum DTypeInfo::Kind;
  return std::to_array<DTypeInfo>({
      {DType::int8, "int8", 1, signed_integer},
      {DType::uint8, "uint8", 1, unsigned_integer},
      {DType::int16, "int16", 2, signed_integer},
      {DType::uint16, "uint16", 2, unsigned_integer},
      {DType::int32, "int32", 4, signed_integer},
      {DType::uint32, "uint32", 4, unsigned_integer},
      {DType::int64, "int64", 8, signed_integer},
      {DType::uint64, "uint64", 8, unsigned_integer},
      {DType::float16, "float16", 2, real, {5, 10}},
      {DType::bfloat16, "bfloat16", 2, real, {8, 7}},
      {DType::float32, "float32", 4, real, {8, 23}},
      {DType::float64, "float64", 8, real, {11, 52}},
      {DType::complex64, "complex64", 8, complex, {}, DType::float32},
      {DType::complex128, "complex128", 16, complex, {}, DType::float64},
      {DType::boolean, "bool", 1, unsigned_integer},
      {DType::complex32, "complex32", 4, complex, {}, DType::float16},
      {DType::float8_e4m3fn, "float8_e4m3fn", 1, real, {4, 3, false}},
      {DType::float8_e5m2, "float8_e5m2", 1, real, {5, 2}},
  });
}();

constexpr const DTypeInfo& info_of(DType t) { return kDTypes[static_cast<int>(t)]; }
constexpr std::string_view name_of(DType t) { return info_of(t).name; }
constexpr int bytes_of(DType t) { return info_of(t).bytes; }
constexpr bool is_complex(DType t) { return info_of(t).kind == DTypeInfo::Kind::complex; }
/// A bool counts as an unsigned integer, which is 0 or 1.
constexpr bool is_unsigned(DType t) { return info_of(t).kind == DTypeInfo::Kind::unsigned_integer; }
constexpr bool is_integer(DType t) {
  return is_unsigned(t) || info_of(t).kind == DTypeInfo::Kind::signed_integer;
}

/// The type of a complex type's parts; any other type itself.
constexpr DType component_of(DType t) { return is_complex(t) ? info_of(t).component : t; }
constexpr FloatFormat format_of(DType t) { return info_of(component_of(t)).format; }

/// The complex type of a working precision.
constexpr DType complex_of(DType precision) {
  return precision == DType::float64 ? DType::complex128 : DType::complex64;
}

/// Whether arithmetic is done in this type, as it is in float32, float64 and their complex types.
constexpr bool is_working_type(DType t) { return !is_integer(t) && bytes_of(component_of(t)) >= 4; }

/// The type itself if numpy has it. Any other travels as its bits, in an unsigned integer.
constexpr DType numpy_type_of(DType t) {
  if (is_integer(t) || is_working_type(t) || t == DType::float16) return t;
  return bytes_of(t) == 1 ? DType::uint8 : bytes_of(t) == 2 ? DType::uint16 : DType::uint32;
}

/// Holds a scalar of any type exactly.
using ScalarValue = std::complex<long double>;
static_assert(std::numeric_limits<long double>::digits >= 64, "long double must hold every 64-bit integer");

}  // namespace heddle
