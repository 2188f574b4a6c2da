#pragma once

#include "generator/schedule/remap_search.hpp"

namespace heddle {

/// Schedules for rows that do not start on a sector, if strides describe them. See emit/row_kernel.hpp.
void add_row_schedules(RemapSearch& search);

}  // namespace heddle
