// From a run's radices to its factors, and to the way that each pass spreads them over a team.
#pragma once

#include "generator/schedule/radices.hpp"

namespace heddle {

/// How a cluster holds a run's tile.
struct Spread {
  int blocks = 1;
  /// Before this pass, blocks are told apart by digits that are yet to be transformed, and from it on by ones
  /// that have been. So the run needs one exchange between blocks.
  size_t turning_pass = 0;
  /// If set, the run needs no such exchange: its blocks hold whole lines, the ones that they do in this run
  /// next to it. That is how a real run, whose bins go two ways, shares a cluster with a complex one.
  const Run* leader = nullptr;
};

/// Empty if the digits do not divide among the blocks. `stores` says that the last pass writes to memory.
std::optional<Run> build_run(const Geometry& geometry, const RunOutline& outline, const Radices& radices,
                             const Extents& tile, Spread spread, bool stores);

/// A pass's distribution with its digits along the tile's dimensions, by their weights before or after the
/// run.
Distribution along_dimensions(const Run& run, size_t pass, Side side);
/// The same for the pass at that end of the run.
Distribution end_of(const Run& run, Side side);

}  // namespace heddle
