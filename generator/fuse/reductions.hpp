// Gives each reduction its role, before the graph is cut into kernels.
//
// A few terms on the way to another anchor are gathered in its load. A reduction with too few results to fill
// the GPU becomes two, of which the first leaves a part for each team:
//
//     %1 = %0 sum along 0 : [1, 1024]   =>   %1 = %0 sum along 0, in parts    : [4096, 1024]
//                                            %2 = %1 sum along 0, of the parts : [1, 1024]
//
// That is room for the most parts. The first kernel's schedule says how many there are.
#pragma once

#include "generator/graph/graph.hpp"
#include "generator/target.hpp"

namespace heddle {

Graph assign_roles(const Graph& graph, const Target& target);

}  // namespace heddle
