// Asking L2 for a later tile, while the block computes on its own.
#pragma once

#include "generator/builders/kernel_builder.hpp"
#include "generator/fuse/kernel.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

/// Asks for each contiguous row that the port loads for the tile `distance` ahead. Its array
/// `takes_prefetches`.
void prefetch(KernelBuilder& builder, const FusedKernel& kernel, const TileSchedule& schedule, PortId port,
              int distance);

}  // namespace heddle
