// What the simulator counts. A request is one memory instruction of one warp with an active lane.
#pragma once

#include <cstdint>

#include "generator/support/hardware.hpp"

namespace heddle::sim {

using std::int64_t;

struct GlobalTraffic {
  int64_t requests = 0;
  int64_t sectors = 0;       ///< Distinct within each request.
  int64_t useful_bytes = 0;  ///< Distinct within each request.

  /// The share of the bytes moved that was asked for; 1 if none were.
  [[nodiscard]] double efficiency() const {
    return sectors == 0 ? 1 : static_cast<double>(useful_bytes) / static_cast<double>(sectors * kSectorBytes);
  }
};

struct SharedTraffic {
  int64_t requests = 0;
  int64_t wavefronts = 0;
  int64_t conflicts = 0;  ///< The wavefronts beyond those that accesses of this width always take.
};

/// Totals over the blocks of one launch that were run. Shuffles and instructions count once per warp,
/// and everything counts in each turn of a loop.
struct Counters {
  int64_t blocks = 0;
  int64_t grid_blocks = 0;  ///< More than `blocks` after a sample.
  GlobalTraffic loads;      ///< Of arrays and the workspace, like `stores`.
  GlobalTraffic stores;
  GlobalTraffic table_loads;
  SharedTraffic shared_loads;
  SharedTraffic shared_stores;
  int64_t shuffles = 0;
  int64_t barriers = 0;      ///< Block and cluster barriers, once per block.
  int64_t instructions = 0;  ///< Of the IR, without those that only name a value.

  [[nodiscard]] int64_t bank_conflicts() const { return shared_loads.conflicts + shared_stores.conflicts; }
};

}  // namespace heddle::sim
