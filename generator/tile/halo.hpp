// A halo: the box of an array in which a tile's overlapping frames, or its broadcast rows, lie.
//
// The terms of a filter, a stencil or a product of matrices are many times as many as the elements that they
// are made of. So a team may load that box once, in the order of memory, and its threads then read their
// terms from shared memory:
//
//     array   . . a b c d e f g h . .
//     halo        a b c d e f g h        for a tile of 6 results, with 3 taps
//     terms       abc bcd cde def efg fgh
#pragma once

#include "generator/tile/geometry.hpp"

namespace heddle {

struct Halo {
  Coordinates origin;      ///< In the port's array. Under a pad, the box may stick out of that.
  Extents extents;         ///< Its rows are whole vectors.
  std::vector<int> order;  ///< Its axes, nearest in memory first.
  /// The same in shared memory. A product's second factor is read a term at a time, in vectors of results.
  std::vector<int> shared_order;
};

/// Empty unless the load repeats its elements, and its coordinates advance evenly with the tile's.
std::optional<Halo> find_halo(const FusedKernel& kernel, const Tiling& tiling, PortId port);

}  // namespace heddle
