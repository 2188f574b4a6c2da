#pragma once

#include <functional>
#include <vector>

#include "generator/spec/spec.hpp"
#include "runtime/reference/estimate.hpp"
#include "runtime/reference/host_array.hpp"

namespace heddle::reference {

/// Gives the elements of some array at the positions asked for.
using Supplier = std::function<std::vector<Estimate>(const Positions&)>;

/// The transform, at `positions`, of the array of this shape that `source` supplies.
std::vector<Estimate> transformed(const spec::Transform& transform, const Extents& shape,
                                  const Supplier& source, const Precision& precision,
                                  const Positions& positions);

/// The positions that `transformed` asks its source for.
Positions transform_sources(const spec::Transform& transform, const Extents& shape, Positions positions);

/// What the transform multiplies its sums by along an axis of this length.
Real scale_of(const spec::Transform& transform, int64_t length);

}  // namespace heddle::reference
