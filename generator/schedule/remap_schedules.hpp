#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// Best first.
std::vector<Candidate<Schedule>> remap_schedules(const KernelPlan& plan, const Target& target);

}  // namespace heddle
