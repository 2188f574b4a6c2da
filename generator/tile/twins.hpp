// A plan must serve any sizes with nothing compiled. So where one schedule cannot suit them all, a kernel
// gets twins: one that assumes round sizes, and some that expect the rows of a reduction or a transpose to be
// short. Each launch runs the kernel or one of its twins, and the grids of the others are empty.
#pragma once

#include "generator/fuse/assumptions.hpp"

namespace heddle {

/// Applies the assumptions, and if `may_twin` puts each kernel's twins after it.
std::vector<FusedKernel> assume(const std::vector<FusedKernel>& kernels, const Assumptions& assumptions,
                                bool may_twin);

}  // namespace heddle
