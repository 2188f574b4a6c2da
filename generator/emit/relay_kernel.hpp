// A relay: several kernels as the laps of one, so that what lies between them stays in L2.
//
// Their arrays share a first axis, whose entries are independent. Blocks draw tickets, which go round the
// laps in turn, each lap `lag` entries behind the one before. An array between two laps has room for only
// `ring` entries, so its lines are written again before L2 would evict them. A block waits for the lap before
// to have written its entry, and for the lap after to have read the entry that it will overwrite. Both hold
// earlier tickets, so the relay cannot hang however few of its blocks run at once.
#pragma once

#include "generator/builders/kernel_builder.hpp"

namespace heddle {

struct RelaySchedule {
  int threads = 0;
  int64_t ring = 0;
  int64_t lag = 0;  ///< Less than `ring`.
};

struct Lap {
  int64_t tiles = 0;  ///< For each entry.
  Index tile_number;
  std::function<void(KernelBuilder&)> build;
};

/// What the counters take, at the start of the workspace.
int64_t relay_counter_bytes(size_t laps, int64_t ring);

/// Sets the counters to 0.
BuiltKernel build_relay_start(size_t laps, int64_t ring, TablePool& tables);

BuiltKernel build_relay(const std::vector<Lap>& laps, const Size& entries, const RelaySchedule& schedule,
                        TablePool& tables);

}  // namespace heddle
