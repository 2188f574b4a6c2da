// From a cascade's radices to its factors, and to the way that each pass spreads them over a team.
#pragma once

#include "generator/schedule/radices.hpp"
#include "generator/tile/placement.hpp"

namespace heddle {

/// How a cluster holds a cascade's tile.
struct ClusterCut {
  int blocks = 1;
  /// Before this pass, blocks are told apart by digits that are yet to be transformed, and from it on by ones
  /// that have been. So the cascade needs one exchange between blocks.
  size_t delivery_pass = 0;
  /// If set, the cascade needs no such exchange: its blocks hold whole lines, the ones that they do in this
  /// cascade next to it. That is how a real cascade, whose bins go two ways, shares a cluster with a complex
  /// one.
  const Cascade* leader = nullptr;
};

/// Empty if the digits do not divide among the blocks.
std::optional<Cascade> build_cascade(const Geometry& geometry, const CascadeOutline& outline,
                                     const Radices& radices, const Extents& tile, ClusterCut cut);

/// Spreads the inner passes of a cascade as those of the one that it mirrors, so that one layout in shared
/// memory serves both.
void retrace(Cascade& mirror, const Cascade& original);

}  // namespace heddle
