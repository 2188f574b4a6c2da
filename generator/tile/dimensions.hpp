// Finds the directions in which a kernel's memory advances evenly.
#pragma once

#include "generator/graph/step.hpp"

namespace heddle {

/// Strides are carried from the source and the destination to the tile. There the axes are split wherever
/// either side jumps, and merged wherever both run on. A view that no strides describe is approximated, which
/// may cost speed but never correctness.
Dimensions find_dimensions(const KernelPlan& plan);

/// If a side's nearest dimension ends within a sector, and the next one runs on from it, makes one of the two
/// and returns true. Tiles can then cut rows at sectors, at the price of a division on the other side.
bool join_ragged_rows(Dimensions& dimensions, Side side);

}  // namespace heddle
