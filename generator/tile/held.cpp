#include "generator/tile/held.hpp"

#include <algorithm>

#include "generator/layout/division.hpp"

namespace heddle {

Array held_array(std::string name, int64_t rows, int64_t row_length, DType dtype, int holders) {
  Array array = dense_array(std::move(name), {rows, row_length}, dtype, {BufferArgument::Role::workspace});
  array.holders = holders;
  return array;
}

Team held_team(const Array& array) { return {static_cast<int>(array.shape[0].constant()) * array.holders}; }

int64_t held_slots(const Array& array) { return ceil_div(array.shape[1].constant(), array.holders); }

std::vector<Site> held_sites(const Array& array) {
  const auto [row, holder] = divide(held_team(array).thread(), array.holders);
  std::vector<Site> sites;
  for (int64_t first = 0; first < array.shape[1].constant(); first += array.holders) {
    const int64_t busy = std::min<int64_t>(array.shape[1].constant() - first, array.holders);
    sites.push_back({{row, assume_below(holder, busy) + first}, Condition::less(holder, busy)});
  }
  return sites;
}

std::vector<std::vector<Digit>> held_orders(const Array& array) {
  const Digit rows{0, array.shape[0].constant(), 1};
  const Digit elements{1, array.shape[1].constant(), 1};
  return {{elements, rows}, {rows, elements}};
}

bool lies_as_held(const Geometry& geometry, PortId port, const Placement& placement) {
  const Array& array = geometry.kernel().ports[port].array;
  const Cascade* cascade = placement.cascade;
  // Rader's order, mirrored bins and the digits of a long transform all move elements on their way.
  if (cascade == nullptr || cascade->role != Cascade::Role::plain || geometry.kernel().whole.size() > 1 ||
      (is_complex(array.dtype) && std::ranges::any_of(cascade->factors, &Factor::halved)))
    return false;
  int64_t in_registers = 1;
  int64_t neighbours = 1;
  for (const Digit& digit : placement.along_dimensions().thread_digits()) {
    if (digit.extent == 1) continue;
    if (in_registers < placement.distribution->run) {
      in_registers *= digit.extent;
    } else if (!geometry.dimensions()[digit.axis].whole) {
      return neighbours == array.holders;
    } else if (digit.weight == neighbours) {
      neighbours *= digit.extent;
    } else {
      return false;
    }
  }
  return neighbours % array.holders == 0;
}

}  // namespace heddle
