#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/target.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// Best first.
std::vector<Candidate<Schedule>> remap_schedules(const FusedKernel& kernel, const Target& target);

}  // namespace heddle
