// What a block FFT takes and gives.
#pragma once

#include "generator/spec/spec.hpp"

namespace heddle::spec {

/// The values of one transform, before it or after it.
struct FftRow {
  DType dtype;
  int64_t length;
};

inline bool is_real(const BlockFft& fft) { return !is_complex(fft.dtype); }

inline FftRow samples_of(const BlockFft& fft) { return {fft.dtype, fft.length}; }
inline FftRow bins_of(const BlockFft& fft) {
  return is_real(fft) ? FftRow{complex_of(fft.dtype), fft.length / 2 + 1} : samples_of(fft);
}

inline FftRow input_of(const BlockFft& fft) { return fft.inverse ? bins_of(fft) : samples_of(fft); }
inline FftRow output_of(const BlockFft& fft) { return fft.inverse ? samples_of(fft) : bins_of(fft); }

/// The same as an op, on an array with a row for each transform.
inline Transform transform_of(const BlockFft& fft) {
  return {.axes = {1},
          .lengths = {fft.length},
          .inverse = fft.inverse,
          .real = is_real(fft),
          .norm = fft.inverse ? Norm::forward : Norm::backward};
}

}  // namespace heddle::spec
