#pragma once

#include "generator/kernel/schedule.hpp"
#include "generator/kernel/step.hpp"

namespace heddle {

/// A kernel that keeps its tile on chip through one or more runs of transforms, and the steps between them.
BuiltKernel build_transforms(const KernelPlan& plan, const TransformSchedule& schedule, TablePool& tables);

/// The tile's extents before step `position`: a whole dimension is as long as its axis is there.
std::vector<int64_t> tile_at(const KernelPlan& plan, const Tiling& tiling, size_t position);

}  // namespace heddle
