// An elastic tile takes its shape from each launch's sizes, so that one kernel keeps its threads busy
// whatever the extents of a transpose are. Its extents, and its layout in shared memory, are formulas for the
// launcher.
//
// The tile first takes a row's worth of the source, and then grows in the destination's order until shared
// memory is full. Source rows lie there with room for the aligned vectors that cover them, each as far past a
// word as it is in memory.
#pragma once

#include "generator/tile/geometry.hpp"

namespace heddle {

/// A thread loads so many vectors, and in each turn stores so many elements. A turn's box is over half full,
/// so there are no more turns than a warp has lanes.
inline constexpr int64_t kElasticVectors = 8;
inline constexpr int64_t kElasticSlots = 8;
static_assert(2 * kElasticVectors * kWidestAccess / kElasticSlots <= kWarp);

/// The aligned vectors that cover a row, wherever it starts.
inline Size vectors_over(const Size& row, int64_t vector) { return ceil_div(row + (vector - 1), vector); }

bool may_be_elastic(const Geometry& geometry);
/// 1 where a launch's extents and strides fit 32 bits, as an elastic tile needs, and otherwise 0.
Size has_elastic_sizes(const Geometry& geometry);

/// Completes a schedule that has its team and `row_bytes`.
void shape_elastic_tile(const Geometry& geometry, ElasticSchedule& schedule);

}  // namespace heddle
