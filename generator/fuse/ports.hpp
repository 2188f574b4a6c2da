// Decides which of a kernel's ports lead, and which others steer its schedule.
#pragma once

#include "generator/fuse/kernel.hpp"

namespace heddle {

/// Finds each port's route, puts the ports in order, and gives the segments theirs.
void arrange_ports(FusedKernel& kernel);

}  // namespace heddle
