// Looks at what stands around a transform, since that bears on how it is best shared among trips.
#pragma once

#include "generator/lower/trips.hpp"

namespace heddle {

/// Of the op that gives the `spectrum`. `readers` are those of each value.
TripContext trip_context_of(const spec::Pipeline& pipeline,
                            const std::vector<std::vector<spec::ValueId>>& readers, spec::ValueId spectrum);

}  // namespace heddle
