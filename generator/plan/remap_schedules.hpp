#pragma once

#include "generator/plan/chooser.hpp"
#include "generator/plan/tiles.hpp"

namespace heddle {

/// Best first.
std::vector<Candidate<Schedule>> remap_schedules(const KernelPlan& plan, const Target& target);

}  // namespace heddle
