#pragma once

#include "generator/schedule/remap_search.hpp"

namespace heddle {

/// Schedules whose vectors lie at the same coordinates in every row. Any remap has some.
void add_patch_schedules(RemapSearch& search);

}  // namespace heddle
