// Loads from a long signal.
//
// Near its ends each access has a guard of its own, or folds its place back into the array. Nearly all
// threads are far from there, and one test lets them skip all that.
#pragma once

#include "generator/builders/access.hpp"

namespace heddle {

/// As `load`, with a branch for those threads if that spares them much.
ir::Values load_by_interior(KernelBuilder& kernel, const Buffer& buffer, const std::vector<Access>& accesses);

}  // namespace heddle
