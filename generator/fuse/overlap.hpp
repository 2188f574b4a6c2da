// Whether a kernel may read and write the same memory. These are proofs on symbolic coordinates, so a "no"
// may only mean that none was found.
#pragma once

#include "generator/fuse/kernel.hpp"

namespace heddle {

/// Whether that axis of the domain is also that of the port's array, with nothing moved along it.
bool keeps_axis(const FusedKernel& kernel, PortId port, size_t axis);

/// No tile stores through the one port what another loads through the other.
bool tiles_keep_apart(const FusedKernel& kernel, PortId load, PortId store);

/// Each element is loaded from just where the same thread then stores it.
bool loads_where_it_stores(const FusedKernel& kernel, PortId load, PortId store);

/// A remap whose elements change places in pairs, between its leading ports.
bool swaps_in_pairs(const FusedKernel& kernel);

}  // namespace heddle
