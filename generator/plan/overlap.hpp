// Whether a kernel may read and write the same memory. These are proofs on symbolic coordinates, so a "no"
// may only mean that none was found.
#pragma once

#include "generator/kernel/step.hpp"

namespace heddle {

/// No tile writes what another reads.
bool tiles_keep_apart(const KernelPlan& plan);

/// A remap whose elements change places in pairs.
bool swaps_in_pairs(const KernelPlan& plan);

}  // namespace heddle
