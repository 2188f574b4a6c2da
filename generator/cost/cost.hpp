// The cost model: from a block's work to a kernel's time, in cycles. Its constants were fitted to the times
// of about ten thousand schedules on an H200, as `heddle-bench --tune` lists them.
#pragma once

#include "generator/target.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// A block's loads or stores through one port.
struct Transfers {
  bool is_store = false;
  double cached = 0;  ///< The share that other blocks have asked for too, or that is only padding.
  double bytes = 0;
  double overfetch = 0;   ///< The sectors that its requests touch beyond those bytes, over them.
  double lines = 0;       ///< That its requests touch.
  double row_bytes = 0;   ///< Contiguous in the team's tile...
  double wave_bytes = 0;  ///< ...and in all the tiles that are under way together.
  int64_t alignment = 0;  ///< Of the rows, up to a line.
  double ragged = 0;      ///< The share of the rows that end within a sector.
};

/// Of one block.
struct Work {
  int threads = kWarp;
  int registers = 32;  ///< That a thread would like.
  int64_t shared_bytes = 0;
  std::vector<Transfers> transfers = {};  ///< For each port that steers.
  double table_bytes = 0;                 ///< From L2.
  double remote_bytes = 0;                ///< To other blocks of the cluster.
  double instructions = 0;                ///< Of whole warps, in issue slots.
  double wavefronts = 0;  ///< Trips through the banks of shared memory, or through L1 for tables.
  int barriers = 0;
  int deliveries = 0;  ///< Exchanges across the cluster.
  bool prefetched = false;

  /// Through all ports.
  [[nodiscard]] double lines() const;
  [[nodiscard]] double loaded_bytes() const;
};

/// Adds writing or reading `slots` elements in shared memory, `width` at a time.
void add_shared_access(Work& work, double slots, int element_bytes, int64_t width);

int resident_blocks(const Work& work, const Target& target);
/// What a block may use and still leave room for `resident` of them.
int64_t shared_budget(int resident, const Target& target);

double kernel_cycles(const Work& work, const Geometry& geometry, const TileSchedule& schedule,
                     const Target& target);

}  // namespace heddle
