// Gives memory to the arrays between kernels.
#pragma once

#include "generator/fuse/fuse.hpp"

namespace heddle {

/// Kernels work in place where they can, and the destination is borrowed where it is dense and large enough,
/// so the workspace is seldom more than one array. An in-place job of one kernel may gain a second, which
/// copies back. Returns the workspace's bytes.
Size place_intermediates(std::vector<Part>& parts, bool in_place);

}  // namespace heddle
