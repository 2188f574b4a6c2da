// Which accesses are ordered before which, and so which of them race.
//
// Each block has a clock that ticks at its barriers, and counts its arrivals at cluster barriers. An access
// is stamped with both. It is ordered before a later one if the same thread made both, or if a barrier that
// covers both threads came between them.
//
// A piece of memory remembers its last write, and one stamp for all reads since. A read that is ordered after
// the earlier ones replaces them. Otherwise the stamp widens from a thread to the warp, block, cluster or
// grid that holds all the readers, and a write then needs a barrier of that reach.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/simulator/arithmetic.hpp"

namespace heddle::sim {

struct Stamp {
  enum Reach : unsigned { kNobody, kThread, kWarpmates, kBlock, kCluster, kGrid };
  static constexpr int kMostBlocks = 1 << 28;
  static constexpr unsigned kMostTicks = UINT32_MAX;
  static constexpr int kMostArrivals = 1 << 18;

  std::uint32_t thread : 10;
  std::uint32_t reach : 3;
  std::uint32_t read_only : 1;  ///< Some reader took it that nobody writes here.
  std::uint32_t arrivals : 18;
  std::uint32_t clock;
  std::uint32_t block;
};

struct History {
  Stamp write;
  Stamp reads;
};

/// Where one block stands in time.
struct Timeline {
  unsigned block = 0;
  unsigned rank = 0;  ///< In its cluster.
  unsigned cluster_blocks = 1;
  unsigned clock = 0;
  unsigned block_synced = 0;                  ///< The clock just after the last block barrier.
  std::array<unsigned, kWarp> warp_synced{};  ///< The same for each warp's own barriers.
  unsigned arrivals = 0;
  unsigned waits = 0;

  [[nodiscard]] Stamp now(int thread) const {
    return {static_cast<unsigned>(thread), Stamp::kThread, 0, arrivals, clock, block};
  }

  /// The smallest group that holds both `thread` and those that `past` stands for.
  [[nodiscard]] unsigned reach(Stamp past, unsigned thread) const {
    unsigned reach = Stamp::kThread;
    if (past.block != block) {
      reach = past.block - (block - rank) < cluster_blocks ? Stamp::kCluster : Stamp::kGrid;
    } else if (past.thread != thread) {
      reach = past.thread / kWarp == thread / kWarp ? Stamp::kWarpmates : Stamp::kBlock;
    }
    return std::max<unsigned>(reach, past.reach);
  }

  /// Whether `past` is ordered before what `thread` does now.
  [[nodiscard]] bool follows(Stamp past, int thread) const {
    if (past.reach == Stamp::kNobody) return true;
    switch (reach(past, thread)) {
      case Stamp::kThread: return true;
      case Stamp::kWarpmates:
        if (past.clock < warp_synced[thread / kWarp]) return true;
        [[fallthrough]];
      case Stamp::kBlock:
        if (past.clock < block_synced) return true;
        [[fallthrough]];
      case Stamp::kCluster: return past.arrivals < waits;
      default: return false;
    }
  }

  /// One stamp for `reads` and a read by `thread` now.
  [[nodiscard]] Stamp with_read(Stamp reads, int thread) const {
    Stamp joined = now(thread);
    joined.read_only = reads.read_only;
    if (!follows(reads, thread)) {
      joined.reach = reach(reads, thread);
      joined.arrivals = std::max<unsigned>(arrivals, reads.arrivals);
    }
    return joined;
  }
};

}  // namespace heddle::sim
