// Counts what a block of a row schedule does, for the cost model.
#pragma once

#include "generator/cost/cost.hpp"

namespace heddle {

/// From the source into shared memory.
void add_row_loads(Work& work, const Geometry& geometry, const RowSchedule& schedule);
/// From there to the destination, with the loads of the other ports.
void add_row_gathers(Work& work, const Geometry& geometry, const RowSchedule& schedule);
/// For the typical shape of its tile.
void add_elastic_move(Work& work, const Geometry& geometry, const ElasticSchedule& schedule);

}  // namespace heddle
