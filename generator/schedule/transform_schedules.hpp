#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/target.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// Best first; none if the tile needs a cluster and does not divide among its blocks.
std::vector<Candidate<Schedule>> transform_schedules(const FusedKernel& kernel, const Target& target);

}  // namespace heddle
