#pragma once

#include "generator/plan/chooser.hpp"
#include "generator/plan/tiles.hpp"

namespace heddle {

/// Best first; none if the tile needs a cluster and does not divide among its blocks.
std::vector<Candidate<Schedule>> transform_schedules(const KernelPlan& plan, const Target& target);

}  // namespace heddle
