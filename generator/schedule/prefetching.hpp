// Which of a transform's ports ask L2 for a later tile, and how far ahead.
#pragma once

#include "generator/target.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// Sets the schedule's prefetch, and returns whether that could pay. A multiprocessor holds `resident` of its
/// blocks.
bool add_prefetch(TileSchedule& schedule, const Geometry& geometry, int resident, const Target& target);

}  // namespace heddle
