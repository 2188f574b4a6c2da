// Which kernels could run as a relay (see relay.hpp), and the memory that it would take.
#pragma once

#include "generator/fuse/allocate.hpp"
#include "generator/target.hpp"

namespace heddle {

/// Each counter has a sector to itself.
inline constexpr int64_t kCounterWords = 8;
inline constexpr int64_t kLeastRing = 4;
inline constexpr int64_t kRingAlignment = 256;

/// The counters lie at the start of the workspace. They count the finished tiles of each kernel, for each
/// place in the ring or, without one, for each entry.
inline Size counter_count(size_t kernels, const Size& places) {
  return places * static_cast<int64_t>(kernels);
}

/// The first word of one kernel's counter for a place.
inline Index counter_word(size_t kernels, const Index& place, size_t kernel) {
  return (place * static_cast<int64_t>(kernels) + static_cast<int64_t>(kernel)) * kCounterWords;
}

inline Size counter_bytes(size_t kernels, const Size& places) {
  return counter_count(kernels, places) * (kCounterWords * 4);
}

/// The entries that so many leading axes number, and the bytes of one.
Size entry_count(const Array& array, int axes);
Size entry_bytes(Array array, int axes);

/// What a relay would have of the workspace. It follows from the arrays alone, so all variants agree on it.
struct RelayRoom {
  RelaySpace space;       ///< Kernels before its first run by themselves.
  int entry_axes = 1;     ///< So many leading axes number the entries.
  bool in_place = false;  ///< The last kernel overwrites what the first has loaded.
  int64_t ring = 0;       ///< The longest that fits, or 0 if the kernels need none.
  int64_t lag = 0;        ///< The longest for which L2 keeps an entry.
  /// With fewer entries L2 holds much of the arrays anyway, and the kernels run apart.
  int64_t least_entries = 0;

  /// 1 if so many entries are relayed, and otherwise 0.
  [[nodiscard]] Size is_used(const Size& entries) const {
    return min(max(entries - (least_entries - 1), 0), 1);
  }
};

/// For the last kernels, as far back as each hands one array to the next. Empty unless those arrays share a
/// leading axis or several, along which no kernel moves anything, and L2 holds a few entries of each.
std::optional<RelayRoom> relay_room(const std::vector<FusedKernel>& kernels, const Graph& graph,
                                    const Target& target);

}  // namespace heddle
