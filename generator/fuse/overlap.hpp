// Whether a kernel may read and write the same memory. These are proofs on symbolic coordinates, so a "no"
// may only mean that none was found.
#pragma once

#include "generator/graph/step.hpp"

namespace heddle {

/// Whether elements with the same coordinates lie at the same place from each array's pointer.
bool lie_alike(const Array& a, const Array& b);

/// Whether the tile's first axis is also that of the array on this side, with nothing moved along it.
bool keeps_first_axis(const KernelPlan& plan, Side side);

/// No tile writes what another reads.
bool tiles_keep_apart(const KernelPlan& plan);

/// A remap whose elements change places in pairs.
bool swaps_in_pairs(const KernelPlan& plan);

}  // namespace heddle
