// Counts the accesses of a port in which several of the tile's slots are one element of memory: the terms
// that frames and broadcasts give to a reduction, and the results that come of them. A thread accesses each
// once.
#pragma once

#include "generator/cost/kernel_model.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// `tile` is as it is at the port, and the distribution's digits lie along the dimensions. Returns how many
/// elements a thread accesses.
double add_repeating_transfer(Work& work, const Geometry& geometry, PortId port, const Extents& tile,
                              const Distribution& distribution);

/// The same for a load by way of a halo of so many elements.
double add_halo_transfer(Work& work, const Geometry& geometry, PortId port, const Extents& tile,
                         const Distribution& distribution, int64_t halo_elements);

}  // namespace heddle
