#pragma once

namespace heddle {

/// Element types, named as in numpy.
enum class DType {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};

}  // namespace heddle
