// What blocks learn of each other through counters in global memory.
//
// Such blocks run one after another, in the order of the grid. That is how a GPU with room for only one would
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
  void signal(const void* counter, const Timeline& timeline);
  /// For a wait that needs every signal so far: one that fewer would satisfy says nothing of any of them.
  void await(const void* counter);
  /// What one thread has waited for, the whole block knows after a barrier.
  void pass_barrier() { merge(known_, awaited_); }

  /// Whether another block's access is ordered before what this one does now.
  [[nodiscard]] bool follows(Stamp past) const {
    return past.block < known_.size() && past.clock < known_[past.block];
  }

 private:
  /// For each block, the clock before which its accesses are covered.
  using Clocks = std::vector<std::uint32_t>;

  static void merge(Clocks& own, const Clocks& more);

  std::map<const void*, Clocks> counters_;
  Clocks awaited_;
  Clocks known_;
};

}  // namespace heddle::sim
