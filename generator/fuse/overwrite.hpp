// Makes sure that an output which overwrites an array changes nothing that is yet to be read.
#pragma once

#include "generator/fuse/kernel.hpp"
#include "generator/graph/graph.hpp"

namespace heddle {

/// A kernel works in place where its tiles keep apart or swap in pairs. Otherwise it stores to the workspace,
/// and a further kernel copies that back at the end.
void order_overwrites(std::vector<FusedKernel>& kernels, const Graph& graph);

/// Lets the kernel store to the memory of a buffer that it loads, and returns true, if its tiles keep apart.
bool work_in_place(FusedKernel& kernel, const BufferArgument& loaded, PortId store);

}  // namespace heddle
