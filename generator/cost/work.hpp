// Counts what one block does in a tile program.
#pragma once

#include "generator/cost/cost.hpp"
#include "generator/tile/program.hpp"

namespace heddle {

/// Complex values cross shared memory in two halves if they exceed the schedule's `shared_bytes`.
Work count_work(const Geometry& geometry, const TileProgram& program);

}  // namespace heddle
