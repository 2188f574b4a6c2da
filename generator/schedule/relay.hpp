// A relay: several kernels run as one, so that what lies between them stays in L2.
//
// Their arrays share a first axis, whose entries are independent. Blocks draw tickets, which go to the
// kernels in turn, each `lag` entries behind the one before. An array between two kernels has room for only
// `ring` entries, so its lines are written again before L2 would evict them. A block waits for the kernel
// before to have written its entry, and for the kernel after to have read the entry that it will overwrite.
// Both hold earlier tickets, so the relay cannot hang however few of its blocks run at once.
#pragma once

#include "generator/fuse/allocate.hpp"
#include "generator/schedule/scheduled_kernel.hpp"
#include "generator/target.hpp"

namespace heddle {

/// Each counter has a sector to itself.
inline constexpr int64_t kCounterWords = 8;

/// The counters lie at the start of the workspace. The first hands out tickets. The others count the finished
/// tiles of each kernel, for each place in the ring.
inline int64_t counter_count(size_t kernels, int64_t ring) {
  return 1 + static_cast<int64_t>(kernels) * ring;
}

/// What a relay would have of the workspace. It follows from the arrays alone, so all variants agree on it.
struct RelayRoom {
  RelaySpace space;       ///< Kernels before its first run by themselves.
  bool in_place = false;  ///< The last kernel overwrites what the first has loaded.
  int64_t ring = 0;       ///< The longest that fits.
  /// With fewer entries L2 holds much of the arrays anyway, and the kernels run apart.
  int64_t least_entries = 0;

  /// 1 if so many entries are relayed, and otherwise 0.
  [[nodiscard]] Size is_used(const Size& entries) const {
    return min(max(entries - (least_entries - 1), 0), 1);
  }
};

/// For the last kernels, as far back as each hands one array to the next. Empty unless those arrays share a
/// first axis, along which no kernel moves anything, and L2 holds a few entries of each.
std::optional<RelayRoom> relay_room(const std::vector<FusedKernel>& kernels, const Graph& graph,
                                    const Target& target);

struct RelaySchedule {
  int threads = 0;
  int64_t ring = 0;
  int64_t lag = 0;  ///< Less than `ring`.
};

struct Relay {
  std::vector<ScheduledKernel> kernels;
  RelaySchedule schedule;
  RelayRoom room;

  [[nodiscard]] const Size& entries() const {
    return kernels.front().kernel.ports[kStore].array.shape.front();
  }
  /// How many consecutive tiles of a kernel make up one entry.
  [[nodiscard]] int64_t tiles_per_entry(size_t kernel) const;
  [[nodiscard]] int resident_blocks() const;
};

/// The ways to run the room's kernels, best first: as relays made from each one's `schedules`, or apart
/// (empty).
std::vector<Candidate<std::optional<Relay>>> list_relays(
    std::span<const FusedKernel> kernels, std::span<const std::vector<Candidate<Schedule>>> schedules,
    const RelayRoom& room, const Target& target);

}  // namespace heddle
