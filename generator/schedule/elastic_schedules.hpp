#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/target.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// For a kernel that `may_be_elastic`. What suits a launch depends on its sizes, so the order is fixed: the
/// first is the best over many shapes, and the others are for the tuner.
std::vector<Candidate<Schedule>> elastic_schedules(const FusedKernel& kernel, const Target& target);

}  // namespace heddle
