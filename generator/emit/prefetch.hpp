// Asking L2 for a later tile, while the block computes on its own.
#pragma once

#include "generator/graph/step.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

/// Whether the source is dense and aligned, so that any stretch of it may be asked for.
bool can_prefetch(const KernelPlan& plan);

/// Asks for each of the contiguous rows of the tile that is `prefetch_distance` ahead.
void prefetch(KernelBuilder& kernel, const KernelPlan& plan, const TransformSchedule& schedule);

}  // namespace heddle
