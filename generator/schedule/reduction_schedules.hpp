#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/fuse/kernel.hpp"
#include "generator/target.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

/// Best first, for a kernel that has reductions and no transform.
std::vector<Candidate<Schedule>> reduction_schedules(const FusedKernel& kernel, const Target& target);

}  // namespace heddle
