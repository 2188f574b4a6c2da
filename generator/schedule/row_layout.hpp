// Where a row schedule keeps the source's rows in shared memory.
#pragma once

#include "generator/tile/geometry.hpp"

namespace heddle {

/// Pads so that gathering vectors of `width` has the fewest conflicts. The schedule need have no
/// distributions yet. `drifts` says that rows may lie off the phase that their strides give them.
RowLayout lay_out_rows(const Geometry& geometry, const RowSchedule& schedule, int64_t width, bool drifts);

}  // namespace heddle
