#pragma once

#include "generator/spec/spec.hpp"
#include "runtime/reference/host_array.hpp"

namespace heddle::reference {

/// Stands for a position at which `pad` puts its constant, or `concatenate` another argument.
inline constexpr int64_t kNoSource = -1;

/// For an op that only moves whole elements: where, in an array of shape `before`, it finds those that it
/// puts at `positions`.
Positions view_sources(const spec::Op& op, const Extents& before, const SizeValues& sizes,
                       Positions positions);

/// The same for the argument of a `concatenate` that begins at `start` along its axis.
Positions part_sources(int axis, int64_t start, const Extents& before, const Extents& after,
                       Positions positions);

/// The same for broadcasting.
Positions broadcast_sources(const Extents& before, const Extents& after, Positions positions);

/// The element of an array of this shape that broadcasting puts at `coordinates`.
int64_t broadcast_source(const Extents& shape, const Extents& coordinates);

}  // namespace heddle::reference
