// A placement says which of a tile's elements each slot of each thread holds, at some point of a kernel.
#pragma once

#include "generator/tile/schedule.hpp"

namespace heddle {

/// It borrows from a schedule. Two that are equal have the same elements in the same slots.
struct Placement {
  const Distribution* distribution = nullptr;
  /// If set, the distribution is that of one of its passes, before the cascade or after it.
  const Cascade* cascade = nullptr;
  Side end = kLoad;
  /// Otherwise it is this port's, or that of a reduction's terms.
  PortId port = 0;

  static Placement of_port(const TileSchedule& schedule, PortId port) {
    return {.distribution = &schedule.distributions[port], .port = port};
  }
  static Placement of_pass(const Cascade& cascade, size_t pass, Side end) {
    return {&cascade.passes[pass], &cascade, end};
  }
  /// Of the pass at that end.
  static Placement at_end(const Cascade& cascade, Side end) {
    return of_pass(cascade, end == kLoad ? 0 : cascade.passes.size() - 1, end);
  }

  /// Its digits along the tile's dimensions.
  [[nodiscard]] Distribution along_dimensions() const;
  /// Of each thread.
  [[nodiscard]] double slots(int threads) const {
    return static_cast<double>(distribution->rounds(threads) * distribution->run);
  }

  friend bool operator==(const Placement&, const Placement&) = default;
};

/// The values of one butterfly of a pass, along all the lines that share it.
int64_t butterfly_points(const Cascade& cascade, size_t pass);

/// For each factor of a cascade, the one that takes the same digit in `next`, if that goes back over all of
/// them.
std::optional<std::vector<int>> mirror_factors(const Cascade& cascade, const Cascade& next);

}  // namespace heddle
