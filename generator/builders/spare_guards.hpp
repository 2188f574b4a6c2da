// Guards that a load can do without.
//
// A guarded load costs a second instruction for each register, which the assembler must define either way. So
// where a dead slot's load would do no harm, it is cheaper to let it happen.
#pragma once

#include "generator/builders/access.hpp"
#include "generator/layout/array.hpp"

namespace heddle {

/// An idle thread has the coordinates of the last busy one, and may repeat that one's load if both are of one
/// warp. Barriers are placed by warps, so they order both alike.
Access with_idle_threads(const Access& load, const Team& team);

/// The sites of a load from a port or a table, unguarded where every thread's coordinates lie in an array
/// that the kernel only reads. That is so for a filter or a window that all tiles share.
std::vector<Site> with_dead_slots(std::vector<Site> sites, const Array& array);

}  // namespace heddle
