// Counts what a block of a row schedule does, for the cost model.
#pragma once

#include "generator/schedule/remap_search.hpp"
#include "generator/schedule/row_layout.hpp"

namespace heddle {

/// How a tile's rows lie against the vectors that take them.
struct RowAlignment {
  bool starts_sectors = false;  ///< Whether every stored row does.
  bool stored_alike = false;    ///< Whether threads take the same positions of every stored row.
  bool drifts = false;  ///< Whether the strides fail to tell where in a vector each loaded row starts.
  int64_t ends = 0;     ///< The elements of a stored row that may lie outside its vectors.
};

Work row_work(const RemapSearch& search, const RowSchedule& schedule, const RowLayout& layout,
              const RowAlignment& rows);

}  // namespace heddle
