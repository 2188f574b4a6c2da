// Counts a block's loads and stores, for the cost model.
#pragma once

#include "generator/cost/cost.hpp"

namespace heddle {

/// How a thread's elements lie in memory: a stride in bytes and an extent for each digit, fastest first.
struct Walk {
  std::vector<std::pair<int64_t, int64_t>> digits;
  int64_t run = 1;
  int64_t widest = 1;     ///< Elements in an access, if they are neighbours.
  int64_t slots = 1;      ///< Of each thread.
  int64_t alignment = 0;  ///< If not 0, rows start on so many bytes, whatever the strides say.
  bool divides = false;   ///< Each access finds its row by a division.
};

/// Of the element with that number, from that of the first.
int64_t address_of(const Walk& walk, int64_t number);

/// For a distribution whose digits lie along the dimensions.
Walk walk_of(const Geometry& geometry, PortId port, const Distribution& distribution, int threads);

/// Adds a block's loads or stores, from the sectors and lines that a few sample warps touch. `tile` is the
/// team's.
void add_transfer(Work& work, const Geometry& geometry, PortId port, const Extents& tile, const Walk& walk);

/// Adds the arithmetic that finds a thread's place anew in each round, unless rounds keep to whole rows.
void add_divisions(Work& work, const Distribution& distribution);

}  // namespace heddle
