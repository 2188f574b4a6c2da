#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/target.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// Best first; none if the tile needs a cluster and does not divide among its blocks. A kernel that
/// `is_relayed` gets more, for blocks of every size.
std::vector<Candidate<Schedule>> transform_schedules(const FusedKernel& kernel, const Target& target,
                                                     bool is_relayed);

}  // namespace heddle
