// Where a tile's elements lie in shared memory, chosen by counting bank conflicts.
#pragma once

#include <array>

#include "generator/layout/distribution.hpp"

namespace heddle {

/// A stride for each digit of the tile.
struct SharedLayout {
  std::vector<Digit> digits;  ///< Fastest first.
  std::vector<int64_t> strides;

  /// In elements, padding included.
  [[nodiscard]] int64_t footprint() const;
  [[nodiscard]] Index offset_of(const Coordinates& at) const;
  friend bool operator==(const SharedLayout&, const SharedLayout&) = default;
};

struct LayoutRequest {
  /// The orders to try, each a list of digits, fastest first. Earlier ones win ties.
  std::vector<std::vector<Digit>> orders;
  /// What a thread writes, and what it then reads.
  std::array<std::vector<Site>, 2> sides;
  int element_bytes = 4;
  int64_t most_bytes = 0;
  /// Wins if it is as good, since threads that write where they have just read need not wait for each other.
  const SharedLayout* previous = nullptr;
  /// What a thread will read in exchanges that could then keep the layout.
  std::vector<std::vector<Site>> later = {};
};

/// Pads each order where that removes conflicts, and takes the one with the fewest wavefronts.
SharedLayout choose_layout(const Team& team, const LayoutRequest& request);

}  // namespace heddle
