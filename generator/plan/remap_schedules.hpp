#pragma once

#include "generator/plan/chooser.hpp"
#include "generator/plan/tiles.hpp"

namespace heddle {

/// Best first. Their tilings lack the dimensions, which are the geometry's.
std::vector<Candidate<Schedule>> remap_schedules(const Geometry& geometry, const Target& target);

}  // namespace heddle
