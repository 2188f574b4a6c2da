// Guards that a load can do without.
//
// A guarded load costs a second instruction for each register, which the assembler must define either way. So
// where a dead slot's load would do no harm, it is cheaper to let it happen.
#pragma once

#include "generator/builders/access.hpp"
#include "generator/layout/array.hpp"

namespace heddle {

/// An idle thread has the coordinates of the last busy one, and may repeat that one's load. Barriers are
/// placed by warps, so a warp that is idle as a whole repeats only loads of what nothing writes.
Access with_idle_threads(const Access& load, const Team& team, const Buffer& buffer);

/// Whether every thread's coordinates lie in an array that the kernel only reads, whatever its guard says.
/// That is so for a filter or a window that all tiles share.
bool is_always_readable(const Array& array, const Coordinates& at);

}  // namespace heddle
