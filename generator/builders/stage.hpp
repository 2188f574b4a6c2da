// A record of where a kernel's elements are, for `heddle explain` to draw.
#pragma once

#include <array>

#include "generator/layout/condition.hpp"

namespace heddle {

/// A point at which elements enter a thread's slots, leave them, or both. Between two stages they stay in
/// their slots, where butterflies work in place.
struct Stage {
  enum class Kind { load, renaming, shuffles, shared_memory, cluster_memory, store };

  Kind kind;
  /// For each slot, the element that it gives up and the one that it takes. A load and a store count in the
  /// array that the kernel tiles, and an exchange in coordinates of its own.
  std::vector<Site> given;
  std::vector<Site> taken;
  /// The bytes of shared memory at which those are written and read.
  std::array<std::vector<Index>, 2> addresses;
};

}  // namespace heddle
