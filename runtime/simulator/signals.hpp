// What blocks learn of each other through counters in global memory.
//
// Blocks run one after another, in the order of their tickets. That is how a GPU with room for only one would
// run them, so a wait that is not over at once could hang.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "runtime/simulator/order.hpp"

namespace heddle::sim {

class Signals {
 public:
  void start_block() { awaited_ = known_ = {}; }
  /// Vouches for the block's accesses up to its last block barrier, and for all that it knows of.
  void signal(const void* counter, bool with_writes, const Timeline& timeline);
  /// For a wait that needs every signal so far: one that fewer would satisfy says nothing of any of them.
  void await(const void* counter, bool with_writes);
  /// What one thread has waited for, the whole block knows after a barrier.
  void pass_barrier() { known_.add(awaited_); }

  /// Whether this block may overwrite what another accessed...
  [[nodiscard]] bool is_over(Stamp past) const { return covers(known_.over, past); }
  /// ...and whether it may read what another wrote.
  [[nodiscard]] bool is_visible(Stamp write) const { return covers(known_.visible, write); }

 private:
  /// For each block, the clock before which its accesses are covered.
  using Clocks = std::vector<std::uint16_t>;

  struct Knowledge {
    Clocks over;
    Clocks visible;

    void add(const Knowledge& other);
  };

  static bool covers(const Clocks& clocks, Stamp past) {
    return past.block < clocks.size() && past.clock < clocks[past.block];
  }

  std::map<const void*, Knowledge> counters_;
  Knowledge awaited_;
  Knowledge known_;
};

}  // namespace heddle::sim
