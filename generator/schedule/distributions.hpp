// The distributions that a kernel with anchors has beside those of its passes.
#pragma once

#include "generator/tile/geometry.hpp"

namespace heddle {

/// The one in which a port's accesses coalesce.
Distribution staging_of(const Geometry& geometry, const TileSchedule& schedule, PortId port);

/// Sets the schedule's `terms`. They follow the order of `port`.
void spread_terms(const Geometry& geometry, TileSchedule& schedule, const Spreading& spreading, PortId port);

}  // namespace heddle
