// Schedules a kernel between held arrays. Its caller has fixed the team and the tile, which leaves the
// radices.
#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/target.hpp"
#include "generator/tile/program.hpp"

namespace heddle {

/// The cheapest whose exchanges fit `shared_bytes`, or an infinite cost. That counts the cycles of one call
/// on a multiprocessor that is kept full.
Candidate<TransformSchedule> schedule_held(const FusedKernel& kernel, int64_t shared_bytes,
                                           const Target& target);

}  // namespace heddle
