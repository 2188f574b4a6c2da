#pragma once

#include "generator/graph/step.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

/// A kernel that keeps its tile on chip through one or more runs of transforms, and the steps between them.
void build_transforms(KernelBuilder& kernel, const KernelPlan& plan, const TransformSchedule& schedule);

}  // namespace heddle
