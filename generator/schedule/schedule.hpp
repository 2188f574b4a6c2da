// Schedules a list of kernels.
#pragma once

#include "generator/schedule/relay.hpp"

namespace heddle {

struct ScheduledKernels {
  std::vector<ScheduledKernel> kernels;
  std::optional<Relay> relay = {};  ///< Takes the place of the last of them in large launches.
};

/// Chooses a schedule for each kernel, and then whether those that have room run as a relay. Gives nothing if
/// a kernel has no schedule, since its tile fits only a cluster and does not divide among the blocks.
std::optional<ScheduledKernels> schedule(const std::vector<FusedKernel>& kernels,
                                         const std::optional<RelayRoom>& room, const Target& target,
                                         Chooser& chooser);

}  // namespace heddle
