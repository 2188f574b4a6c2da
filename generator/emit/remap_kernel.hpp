#pragma once

#include "generator/graph/step.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

/// A kernel with no transform: it loads in one distribution, exchanges, and stores in another.
void build_remap(KernelBuilder& kernel, const KernelPlan& plan, const RemapSchedule& schedule);

}  // namespace heddle
