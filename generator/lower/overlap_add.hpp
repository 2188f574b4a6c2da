// Lowers `overlap_add` by a hop to views and a sum. With frames of three hops, result b is
//
//     frame b      a . .
//     frame b - 1  . b .        a + b + c
//     frame b - 2  . . c
//
// After a transform, the frames are first put in groups that overlap, and the transform is done on those. A
// group's results then need nothing beyond it, so it makes a tile, and no frame goes through memory.
#pragma once

#include "generator/lower/axes.hpp"
#include "generator/target.hpp"

namespace heddle {

void add_sum_by_hop(Axes& axes, const spec::Op& op, const Target& target);

}  // namespace heddle
