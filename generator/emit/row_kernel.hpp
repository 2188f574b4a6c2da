// Builds a remap whose rows start anywhere, so that no two of them agree on where their vectors lie.
//
// On each side the tile is a set of rows that are contiguous in memory. Threads take aligned vectors of a row
// by their addresses, whichever elements those hold. A source row is copied to shared memory with a little of
// its neighbours at both ends, and is misaligned there just as it was, so strides alone still find any
// element. Each vector of a destination row is then gathered from there.
//
// Short destination rows would all end within sectors, so the planner joins them into an uneven dimension,
// along which the source has no stride. Each source row is then found, and its misalignment worked out, on
// its own.
//
// Stores may not spill over. Either the tile loads a margin too, and takes over the end of the tile before
// it, so that its rows start on a sector; or the few elements at each end of a row are stored one by one.
#pragma once

#include "generator/graph/step.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

void build_rows(KernelBuilder& kernel, const KernelPlan& plan, const RowSchedule& schedule);

}  // namespace heddle
