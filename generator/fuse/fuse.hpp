// Cuts a graph into kernels.
#pragma once

#include "generator/fuse/kernel.hpp"
#include "generator/graph/graph.hpp"
#include "generator/target.hpp"

namespace heddle {

/// In an order in which they can run. Each array between them is dense, and is a workspace buffer with a
/// number of its own, which has yet to be given memory.
std::vector<FusedKernel> fuse(const Graph& graph, const Target& target);

/// The array of that kind with this number.
Array intermediate(const Step& step, int number);

}  // namespace heddle
