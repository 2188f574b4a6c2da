// Distributions that suit any reduction: see `Spreading`.
#pragma once

#include "generator/tile/geometry.hpp"

namespace heddle {

/// For each dimension, how many of the threads lie along it, if they follow a port's order through `extents`.
Extents threads_along(const Geometry& geometry, PortId port, const Extents& extents,
                      const Spreading& spreading, int threads);

/// Patches come first, then threads, then rounds. The tile is padded so that each of these is whole.
Distribution spread(const Geometry& geometry, PortId port, const Extents& tile, const Spreading& spreading,
                    int threads);

}  // namespace heddle
