// How many teams share a reduction's loop.
#pragma once

#include "generator/target.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// Sets the tiling's parts so that the teams fill the GPU in whole waves, if `resident` fit a multiprocessor.
/// Returns whether the kernel has parts.
bool choose_parts(const Geometry& geometry, Tiling& tiling, int resident, const Target& target);

/// Tells a kernel that combines parts how many have been made. It had room for the most.
void take_parts(FusedKernel& kernel, const Size& parts);

}  // namespace heddle
