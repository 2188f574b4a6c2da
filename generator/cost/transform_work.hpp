// Counts the work of a kernel of transforms, for the cost model.
#pragma once

#include "generator/cost/transfers.hpp"

namespace heddle {

/// The 32-bit registers that one butterfly of a pass takes, with all its values.
int64_t butterfly_registers(const Geometry& geometry, const Run& run, size_t pass);

/// Of the passes and the exchanges between them. Complex values cross shared memory in two halves if they
/// exceed the schedule's `shared_bytes`.
Work passes_work(const Geometry& geometry, const TransformSchedule& schedule);

/// Adds the load or the store, with its exchange if it is staged. `width` is the geometry's vector width.
void add_end(Work& work, const Geometry& geometry, const TransformSchedule& schedule, Side side,
             int64_t width);

/// A factor on the cost, for what the tuner shows to be slow in lone transforms of contiguous rows, and the
/// count of work does not. It is 1 for all others.
double handicap(const Geometry& geometry, const TransformSchedule& schedule, const Work& work, int resident);

}  // namespace heddle
