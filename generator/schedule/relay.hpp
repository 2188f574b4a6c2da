// A relay: several kernels run as one, so that what lies between them stays in L2.
//
// Their arrays share leading axes, which number independent entries. The blocks of the grid go to the
// kernels in turn, each `lag` entries behind the one before. A block waits for the kernel before to have
// written its entry. If the later kernels work in place in an output, that is all. Otherwise an array between
// two kernels has room for only `ring` entries, so that its lines are written again before L2 would evict
// them, and a block also waits for the kernel after to have read the entry that it will overwrite. Every wait
// is for earlier blocks, which a GPU starts first, so the relay cannot hang however few of them run at once.
#pragma once

#include "generator/cost/relay_model.hpp"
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

  [[nodiscard]] Size entries() const {
    return entry_count(kernels.front().kernel.ports[kStore].array, room.entry_axes);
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

RelayFeatures relay_features(const Relay& relay, const Target& target);

/// The ways to run the room's kernels, best first: as relays made from each one's `schedules`, or apart
/// (empty).
std::vector<Candidate<std::optional<Relay>>> list_relays(
    std::span<const FusedKernel> kernels, std::span<const std::vector<Candidate<Schedule>>> schedules,
    const RelayRoom& room, const Target& target);

}  // namespace heddle
