// Gives memory to the arrays between kernels, by when each is written and last read.
#pragma once

#include "generator/fuse/kernel.hpp"
#include "generator/graph/graph.hpp"

namespace heddle {

/// The last kernels may also run all at once, as a relay, in the first bytes of the workspace.
struct RelaySpace {
  size_t first_kernel = 0;
  Size bytes;
};

/// A kernel works in place where it can, and an output that is dense and large enough is borrowed until it is
/// written, so the workspace is seldom more than the arrays that are needed at one time. Returns its bytes.
/// If it `is_frugal`, a kernel even transposes an array in its store so that the next can work in place.
Size allocate(std::vector<FusedKernel>& kernels, const Graph& graph,
              const std::optional<RelaySpace>& relay = {}, bool is_frugal = false);

}  // namespace heddle
