// Distributions: which element of a tile sits in which slot of which thread.
//
// The tile's axes are cut into digits, and the digits, fastest first, number its elements. Threads take turns
// at `run` consecutive elements. So a tile of 2 rows by 6 columns with digits (column, row), a run of 2 and 4
// threads lies like this, and two threads sit out the second round:
//
//   thread:  0 0 1 1 2 2      slot:  0 1 0 1 0 1
//            3 3 0 0 1 1             0 1 2 3 2 3
//
// A run of 1 is the striped layout, and a single round the blocked one. A butterfly's points are the first
// digit and the run; a vector access is a run along the axis that is contiguous in memory.
#pragma once

#include "generator/layout/condition.hpp"
#include "generator/layout/evaluator.hpp"
#include "generator/support/hardware.hpp"

namespace heddle {

/// The threads that hold one tile: a block, or a cluster of them.
struct Team {
  int threads = kWarp;
  int blocks = 1;

  [[nodiscard]] Index thread() const { return Index::variable("thread", threads, kByThread); }
  /// Where only so many threads have work, the others take the place of the last of those.
  [[nodiscard]] Index thread_among(int64_t busy) const { return min(thread(), busy - 1); }
  /// Of the block within its cluster. To a tile, that is one more digit of the thread's number.
  [[nodiscard]] Index rank() const { return Index::variable("rank", blocks, kByThread); }
  /// Has a point for each thread of the first `ranks` blocks.
  [[nodiscard]] Evaluator evaluator(int ranks = 1) const;
};

/// Counts `extent` steps of `weight` along an axis of the tile.
struct Digit {
  int axis;
  int64_t extent;
  int64_t weight;
  friend bool operator==(const Digit&, const Digit&) = default;
};

/// The coordinates along `axes` axes of the element whose digits have the given values.
Coordinates join_digits(const std::vector<Digit>& digits, const Coordinates& values, size_t axes);

/// The converse, for digits that cover their axes with no gap.
Coordinates split_digits(const std::vector<Digit>& digits, const Coordinates& coordinates);

struct Distribution {
  std::vector<Digit> digits;
  /// Positions in `digits`, fastest first.
  std::vector<int> order;
  /// The same for the digits that number the cluster's blocks instead, if there is one.
  std::vector<int> rank_order;
  int64_t run = 1;
  /// If not 0, only so many threads take turns. When they cover whole rows, each slot lies a constant
  /// distance from the one a round before, and needs no division.
  int takers = 0;
  /// If not empty, the tile's extents. Digits may then reach beyond them, where slots are dead.
  std::vector<int64_t> bounds = {};

  [[nodiscard]] std::vector<Digit> thread_digits() const;
  [[nodiscard]] std::vector<Digit> rank_digits() const;
  /// Of one block.
  [[nodiscard]] int64_t elements() const;
  [[nodiscard]] int takers_among(int threads) const { return takers == 0 ? threads : takers; }
  [[nodiscard]] int64_t rounds(int threads) const {
    return ceil_div(elements(), run * takers_among(threads));
  }
  /// For each slot of a thread, its coordinates along the tile's `axes` axes.
  [[nodiscard]] std::vector<Site> sites(const Team& team, size_t axes) const;
  /// The same, but a slot that is not live has the coordinates of one that is, and may be read with no guard.
  /// The first `skew` threads sit out the first round, so that all take other runs.
  [[nodiscard]] std::vector<Site> clamped_sites(const Team& team, size_t axes, const Index& skew = 0) const;

  friend bool operator==(const Distribution&, const Distribution&) = default;
};

/// The runs in the distribution's rows, if rounds of so many threads begin anywhere in one; otherwise 0.
int64_t broken_row(const Distribution& distribution, int threads);
/// Lets a few threads sit out, if the others then take whole rows in each round.
void keep_to_rows(Distribution& distribution, int threads);

}  // namespace heddle
