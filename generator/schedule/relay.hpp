// Deciding whether, and how, a pipeline's kernels run as a relay. See emit/relay_kernel.hpp.
#pragma once

#include "generator/emit/relay_kernel.hpp"
#include "generator/schedule/planned_kernel.hpp"

namespace heddle {

/// What a relay would have of the workspace. It follows from the arrays alone, so all variants agree on it.
struct RelayRoom {
  int64_t bytes = 0;
  int64_t ring = 0;  ///< The longest that fits.
  /// With fewer entries L2 holds much of the arrays anyway, and the kernels run apart.
  int64_t least_entries = 0;

  /// 1 if so many entries are relayed, and otherwise 0.
  [[nodiscard]] Size is_used(const Size& entries) const {
    return min(max(entries - (least_entries - 1), 0), 1);
  }
};

/// Empty unless the arrays between the parts share a first axis, along which no kernel moves anything, and L2
/// holds a few entries of each.
std::optional<RelayRoom> relay_room(const std::vector<Part>& parts, bool in_place, const Target& target);

struct Relay {
  std::vector<PlannedKernel> laps;
  RelaySchedule schedule;
  RelayRoom room;

  [[nodiscard]] const Size& entries() const { return laps.front().plan.destination.shape.front(); }
};

/// The ways to run the parts, best first: as relays made from each part's `schedules`, or apart (empty).
std::vector<Candidate<std::optional<Relay>>> list_relays(
    const std::vector<Part>& parts, const std::vector<std::vector<Candidate<Schedule>>>& schedules,
    const RelayRoom& room, bool in_place, const Target& target);

/// The kernel that starts the relay, and the relay itself, with no names yet.
std::array<BuiltKernel, 2> build_relay(const Relay& relay, TablePool& tables);

}  // namespace heddle
