// A relay: several kernels run as one, so that what lies between them stays in L2.
//
// Their arrays share a first axis, whose entries are independent. Blocks draw tickets, which go to the
// kernels in turn, each `lag` entries behind the one before. A block waits for the kernel before to have
// written its entry. If the later kernels work in place in an output, that is all. Otherwise an array between
// two kernels has room for only `ring` entries, so that its lines are written again before L2 would evict
// them, and a block also waits for the kernel after to have read the entry that it will overwrite. Every wait
// is for earlier tickets, so the relay cannot hang however few of its blocks run at once.
#pragma once

#include "generator/schedule/relay_room.hpp"
#include "generator/schedule/scheduled_kernel.hpp"

namespace heddle {

struct RelaySchedule {
  int threads = 0;
  int64_t ring = 0;  ///< Or 0 for none.
  int64_t lag = 0;   ///< Less than any ring.
};

struct Relay {
  std::vector<ScheduledKernel> kernels;
  RelaySchedule schedule;
  RelayRoom room;

  [[nodiscard]] const Size& entries() const {
    return kernels.front().kernel.ports[kStore].array.shape.front();
  }
  [[nodiscard]] Size counters() const {
    return counter_count(kernels.size(), schedule.ring > 0 ? Size(schedule.ring) : entries());
  }
  /// How many consecutive tiles of a kernel make up one entry.
  [[nodiscard]] int64_t tiles_per_entry(size_t kernel) const;
  [[nodiscard]] int resident_blocks() const;
  /// The kernels run apart only in small launches, which have about this share of the usual entries.
  [[nodiscard]] double share_left_apart() const;
};

/// The ways to run the room's kernels, best first: as relays made from each one's `schedules`, or apart
/// (empty).
std::vector<Candidate<std::optional<Relay>>> list_relays(
    std::span<const FusedKernel> kernels, std::span<const std::vector<Candidate<Schedule>>> schedules,
    const RelayRoom& room, const Target& target);

}  // namespace heddle
