// A kernel that adds to an array needs it to hold zeros.
#pragma once

#include "generator/fuse/kernel.hpp"

namespace heddle {

/// Puts a kernel that writes those before each that adds.
void add_clearing(std::vector<FusedKernel>& kernels);

}  // namespace heddle
