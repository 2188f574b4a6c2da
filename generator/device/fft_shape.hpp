// Chooses how a block FFT is spread over its threads and its passes.
#pragma once

#include "generator/spec/spec.hpp"
#include "generator/target.hpp"

namespace heddle::device {

struct FftShape {
  int items = 1;
  int threads = 1;  ///< Of one transform.
  /// The length that the passes transform. Above the spec's, it is that of Bluestein's convolution.
  int64_t length = 1;
  std::vector<int64_t> radices;
};

/// Throws `invalid_spec`, with the nearest specs that do fit a block.
FftShape choose_fft_shape(const spec::BlockFft& fft, const Target& target);

}  // namespace heddle::device
