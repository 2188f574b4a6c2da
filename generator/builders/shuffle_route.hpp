// Permutes the slots of a warp's lanes with one shuffle for each slot.
//
// A shuffle reads the same register in every lane. So each lane first reorders its own slots, until every
// slot holds 32 values that are bound for 32 different lanes; after the shuffles, it reorders what it has
// received. Both reorderings are networks of selects, and the art lies in keeping them short.
#pragma once

#include "generator/builders/warp_slots.hpp"

namespace heddle {

struct LaneSlot {
  int lane = 0;
  int slot = 0;
  friend bool operator==(const LaneSlot&, const LaneSlot&) = default;
};

/// A permutation: `route[slot][lane]` is where the value that ends up there comes from.
using LaneRoute = std::vector<std::array<LaneSlot, kWarp>>;

LaneRoute inverse(const LaneRoute& route);

/// The route must not fall into sets of slots that mix only among themselves.
std::vector<Words> follow_route(KernelBuilder& kernel, const LaneRoute& route, std::vector<Words> slots);

}  // namespace heddle
