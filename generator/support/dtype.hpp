// Properties of the element types.
#pragma once

#include <array>
#include <string_view>

#include "heddle/dtype.hpp"

namespace heddle {

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  int bytes;
};

inline constexpr std::array<DTypeInfo, 14> kDTypes{{
    {DType::int8, "int8", 1},
    {DType::uint8, "uint8", 1},
    {DType::int16, "int16", 2},
    {DType::uint16, "uint16", 2},
    {DType::int32, "int32", 4},
    {DType::uint32, "uint32", 4},
    {DType::int64, "int64", 8},
    {DType::uint64, "uint64", 8},
    {DType::float16, "float16", 2},
    {DType::bfloat16, "bfloat16", 2},
    {DType::float32, "float32", 4},
    {DType::float64, "float64", 8},
    {DType::complex64, "complex64", 8},
    {DType::complex128, "complex128", 16},
}};

constexpr std::string_view name_of(DType t) { return kDTypes[static_cast<int>(t)].name; }
constexpr int bytes_of(DType t) { return kDTypes[static_cast<int>(t)].bytes; }
constexpr bool is_integer(DType t) { return t <= DType::uint64; }
constexpr bool is_complex(DType t) { return t >= DType::complex64; }
constexpr bool is_unsigned(DType t) {
  return t == DType::uint8 || t == DType::uint16 || t == DType::uint32 || t == DType::uint64;
}

/// The type of a complex type's parts; any other type itself.
constexpr DType component_of(DType t) {
  if (!is_complex(t)) return t;
  return t == DType::complex64 ? DType::float32 : DType::float64;
}

/// The complex type whose parts are float32 or float64.
constexpr DType complex_of(DType component) {
  return component == DType::float64 ? DType::complex128 : DType::complex64;
}

}  // namespace heddle
