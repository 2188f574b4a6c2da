// Lowers the ops whose places come from an array: `take`, and `frame` and `overlap_add` at starts.
//
// Indices are wrapped into their axis by a map before any step uses them, so none can lead out of its array.
#pragma once

#include "generator/lower/axes.hpp"
#include "generator/table_pool.hpp"

namespace heddle {

/// `indices` is empty if the op lists them.
void add_take(Axes& axes, const spec::Op& op, std::optional<Axes> indices, TablePool& tables);
void add_windows(Axes& axes, const spec::Op& op, const Axes& starts);
void add_sum_at_starts(Axes& axes, const spec::Op& op, const Axes& starts);

}  // namespace heddle
