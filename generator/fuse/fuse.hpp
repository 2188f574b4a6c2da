// Cuts a graph into kernels.
#pragma once

#include "generator/fuse/kernel.hpp"
#include "generator/graph/graph.hpp"
#include "generator/target.hpp"

namespace heddle {

/// In an order in which they can run. Each array between them is a workspace buffer with a number of its own,
/// which has yet to be given memory. A filter of up to `spare_bytes` may be reordered into one for speed.
std::vector<FusedKernel> fuse(const Graph& graph, const Target& target, int64_t spare_bytes = 0);

}  // namespace heddle
