// Finds the one space in which all of a kernel's segments are tiled.
//
// An element with symbolic coordinates is followed from each segment to what that recalls. Where a coordinate
// arrives unchanged, the two axes are one, and tiles may cut it. Every other axis must lie whole in the tile.
// So no view needs a rule of its own: a pad, a slice, a broadcast and a transpose all come out of the trace.
#pragma once

#include "generator/fuse/kernel.hpp"

namespace heddle {

/// Sets the kernel's domain, its whole and looped axes, its segments' axes, and whether its recalls move.
/// Returns false if an axis that must be whole is left to the launch, if a pull meets a step that can only
/// be pushed, or if indices come from the tile or lead into it.
bool find_domain(FusedKernel& kernel);

}  // namespace heddle
