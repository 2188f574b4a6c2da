#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/target.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// How many schedules a search keeps.
enum class Breadth {
  best,
  each_shape,  ///< The best for blocks of every size too, since a relay's kernels must agree on theirs.
  all,
};

/// Best first; none if the tile needs a cluster and does not divide among its blocks.
std::vector<Candidate<Schedule>> transform_schedules(const FusedKernel& kernel, const Target& target,
                                                     Breadth breadth);

}  // namespace heddle
