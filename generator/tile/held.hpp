// Held arrays: ports that are the registers of a device function's caller, and no memory.
//
// Such an array has two axes. Each row belongs to `holders` consecutive threads, of which thread t has
// element t + k * holders in slot k. A load or a store through its port is thus an exchange.
#pragma once

#include "generator/tile/geometry.hpp"
#include "generator/tile/placement.hpp"

namespace heddle {

Array held_array(std::string name, int64_t rows, int64_t row_length, DType dtype, int holders);

/// The threads that hold all rows.
Team held_team(const Array& array);
/// Each thread has so many.
int64_t held_slots(const Array& array);
/// Slots beyond the end of a row are dead.
std::vector<Site> held_sites(const Array& array);
/// Its elements may lie in shared memory in these orders.
std::vector<std::vector<Digit>> held_orders(const Array& array);

/// Whether each thread holds the very elements that the placement gives it, so that registers are renamed.
bool lies_as_held(const Geometry& geometry, PortId port, const Placement& placement);

}  // namespace heddle
