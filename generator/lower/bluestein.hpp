#pragma once

#include "generator/lower/fourier.hpp"

namespace heddle {

/// Adds a transform of any length as a convolution with a chirp (Bluestein, 1968), since jk is
/// (j^2 + k^2 - (k - j)^2) / 2. The steps are ordinary ones, which fuse and split as a user's own would.
void add_bluestein(Chain& chain, const Step::Transform& transform, int64_t padded_length,
                   const Lowering& lowering);

}  // namespace heddle
