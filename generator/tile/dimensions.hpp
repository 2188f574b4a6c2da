// Finds the directions in which a kernel's memory advances evenly.
#pragma once

#include "generator/fuse/kernel.hpp"

namespace heddle {

/// The domain's axes, split wherever a steering port jumps, and merged wherever all run on.
Dimensions find_dimensions(const FusedKernel& kernel);

/// If a side's nearest dimension ends within a sector, and the next one runs on from it, makes one of the two
/// and returns true. Tiles can then cut rows at sectors, at the price of a division on the other side.
bool join_ragged_rows(Dimensions& dimensions, Side side);

}  // namespace heddle
