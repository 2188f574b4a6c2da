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
  boolean,    ///< `bool` in a spec. It takes a byte, and any byte but 0 is true.
  complex32,  ///< Two float16s.
  float8_e4m3fn,
  float8_e5m2,
};

}  // namespace heddle
