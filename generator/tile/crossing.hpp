// Finds which threads hold terms of the same results.
//
// A distribution numbers the tile's elements by its digits, and cuts that number into a slot of a run, a
// thread and a round. Where reduced digits fall among the slots or the rounds, a thread combines its own
// terms. Where they fall among the threads, those have to meet:
//
//     digits     | column 4 | column 8 | row 16 (reduced)   |
//     number     | run 4    | thread 32           | round 4 |      the thread's digit of 4, in steps of 8
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "generator/tile/placement.hpp"

namespace heddle {

/// Results cross shared memory so many bytes at a time.
inline constexpr int kCrossingBytes = 16 * 1024;

/// A digit of a thread's number.
struct ThreadDigit {
  int stride;
  int extent;
};

/// Threads whose numbers differ only in these digits have the same results in the same slots.
struct Crossing {
  std::vector<int> lane_masks;      ///< Digits of two values within a warp, which shuffles cross.
  std::vector<ThreadDigit> others;  ///< Each takes a way through shared memory.
  int takers = 0;                   ///< The threads from this one on hold nothing.
  double results = 1;               ///< Of each thread.
};

/// Empty if a thread's partners change from round to round, or if the placement is Rader's.
std::optional<Crossing> find_crossing(const Placement& terms, std::span<const int> reduced, int threads);

}  // namespace heddle
