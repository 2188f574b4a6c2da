#include "generator/emit/halo_load.hpp"

#include <algorithm>

#include "generator/builders/access.hpp"
#include "generator/builders/array.hpp"
#include "generator/builders/dead_slots.hpp"
#include "generator/builders/items.hpp"
#include "generator/cost/transfers.hpp"

namespace heddle {
namespace {

Condition lies_inside(const Coordinates& at, const Shape& shape) {
  Condition inside;
  for (size_t axis = 0; axis < at.size(); ++axis) inside = inside && Condition::within(at[axis], shape[axis]);
  return inside;
}

/// Where the index keeps to its range, which it need not in a thread that has no slot.
Condition keeps_its_range(const Index& index) {
  Condition holds;
  for (const Index::Term& term : index.terms()) {
    const Atom& atom = *term.atom;
    for (const Index& operand : atom.operands) holds = holds && keeps_its_range(operand);
    if (atom.kind == Atom::Kind::assumed && atom.operands.size() == 1)
      holds = holds && Condition::within(atom.operands.front(), atom.range.most + 1);
  }
  return holds;
}

/// With zeros where the halo sticks out of the array.
std::vector<Item> load_box(KernelBuilder& kernel, const Array& array, const Halo& halo,
                           const Distribution& distribution) {
  const std::vector<Site> local = distribution.sites(kernel.team(), halo.extents.size());
  std::vector<Site> in_array = local;
  std::vector<Condition> inside;
  for (Site& site : in_array) {
    std::ranges::transform(site.at, halo.origin, site.at.begin(), std::plus());
    site.live = site.live && inside.emplace_back(lies_inside(site.at, array.shape));
  }
  std::vector<Element> values = load_array(kernel, array, in_array);
  for (size_t slot = 0; slot < values.size(); ++slot)
    values[slot] = zero_outside(kernel, inside[slot], values[slot]);
  return make_items(local, values);
}

/// A transposed halo is used row by row, and would fill the registers if it were read in any other order.
std::vector<Coordinates> in_order_of_use(std::vector<Coordinates> places, const Halo& halo) {
  if (halo.shared_order != halo.order)
    std::ranges::stable_sort(places, {},
                             [&](const Coordinates& at) { return at[halo.order.front()].constant(); });
  return places;
}

}  // namespace

std::vector<Element> load_by_halo(KernelBuilder& kernel, Exchanger& exchanger, const Array& array,
                                  const Halo& halo, const std::vector<Site>& sites) {
  Distribution distribution;
  for (const int axis : halo.order) {
    distribution.order.push_back(static_cast<int>(distribution.digits.size()));
    distribution.digits.push_back({axis, halo.extents[axis], 1});
  }
  keep_to_rows(distribution, kernel.team().threads);

  std::vector<Site> wanted;
  const auto place_of = [&](const Coordinates& at) -> size_t {
    const auto known = std::ranges::find(wanted, at, &Site::at);
    if (known != wanted.end()) return known - wanted.begin();
    // The guard follows from the place alone, so that all terms which lie there share one read.
    Condition live = lies_inside(at, Shape(halo.extents.begin(), halo.extents.end()));
    for (const Index& coordinate : at) live = live && keeps_its_range(coordinate);
    wanted.push_back({at, live});
    return wanted.size() - 1;
  };
  std::vector<Coordinates> in_halo;
  for (const Site& site : sites) {
    Coordinates& at = in_halo.emplace_back(site.at);
    std::ranges::transform(at, halo.origin, at.begin(), std::minus());
  }
  for (Coordinates at : in_order_of_use(in_halo, halo)) {
    place_of(at);
    // The layout is made for vectors only if they are read whole.
    Index& column = at[halo.shared_order.front()];
    int64_t width = std::max(kWidestAccess / bytes_of(array.dtype), 1);
    while (!is_multiple(column.without_constant(), width)) width /= 2;
    column = column - floor_mod(column.constant(), width);
    for (int64_t k = 0; k < width; ++k, column = column + 1) place_of(at);
  }
  std::vector<Digit> shared_digits;
  for (const int axis : halo.shared_order) shared_digits.push_back({axis, halo.extents[axis], 1});
  exchanger.set_recording(false);
  const std::vector<Element> read =
      exchanger.exchange({array.dtype, {shared_digits}}, load_box(kernel, array, halo, distribution), wanted);
  std::vector<Element> values;
  for (size_t slot = 0; slot < sites.size(); ++slot) {
    // So a pad with zeros needs no select.
    const Element& value = values.emplace_back(read[place_of(in_halo[slot])]);
    for (const ir::Value part : {value.re, value.im}) {
      if (part) kernel.note_guard(part, lies_inside(sites[slot].at, array.shape));
    }
  }
  return values;
}

}  // namespace heddle
