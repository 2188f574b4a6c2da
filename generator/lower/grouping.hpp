// Moves a frame along a batch axis back past transforms, so that they are done on its overlapping groups:
//
//     %1 = irfft %0   : [frames, 1024]         %1 = %0 pad, frame : [groups, 16, 513]
//     %2 = pad, frame : [groups, 16, 1024] =>  %2 = irfft %1      : [groups, 16, 1024]
#pragma once

#include "generator/lower/chain.hpp"

namespace heddle {

struct Grouping {
  Size groups;
  int64_t length;
  int64_t step;
  int64_t before;  ///< The entries of padding in front.
};

/// The longest line, if there are transforms on the way to the chain's head that a frame can move past.
std::optional<int64_t> transformed_bytes(const Chain& chain, int axis);

/// The axis becomes two. Entries of padding hold whatever the steps make of zeros.
Chain grouped(const Chain& chain, int axis, const Grouping& grouping);

}  // namespace heddle
