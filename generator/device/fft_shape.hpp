// Decides how many threads share a block FFT, and whether it fits a block at all.
#pragma once

#include "generator/spec/spec.hpp"
#include "generator/target.hpp"

namespace heddle::device {

struct FftShape {
  int items = 1;
  int threads = 1;  ///< Of one transform.
  /// Registers and shared memory have room for so many points of it, which a convolution may need.
  int64_t room = 1;
};

/// One for a complex transform, and a few to choose from for a real one. Throws `invalid_spec`, with the
/// nearest specs that do fit a block.
std::vector<FftShape> fft_shapes(const spec::BlockFft& fft, const Target& target);

}  // namespace heddle::device
