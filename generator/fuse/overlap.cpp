#include "generator/fuse/overlap.hpp"

#include <algorithm>

#include "generator/fuse/routes.hpp"
#include "generator/graph/sites.hpp"

namespace heddle {
namespace {

/// Any element at a port's edge. The coordinates that tell tiles apart vary by block, the others by thread.
Coordinates any_element(const FusedKernel& kernel, PortId port) {
  Coordinates at;
  for (int axis = 0; axis < std::ssize(kernel.domain); ++axis)
    at.push_back(any_coordinate(axis, kernel.extent_at(kernel.edge_of(port), axis),
                                kernel.whole.contains(axis) ? kByThread : kByBlock));
  return at;
}

/// How many steps of the route take elements apart or put them together, so that one trace does not cover all
/// that is accessed.
ptrdiff_t regroupings(const FusedKernel& kernel, const Route& route) {
  const auto count = [&](const std::vector<StepId>& steps) {
    return std::ranges::count_if(steps, [&](StepId id) { return regroups(kernel.steps[id]); });
  };
  return count(route.pushed) + count(route.pulled);
}

/// In arrays that lie alike, every axis either stays put or is moved along only within a tile.
bool keeps_to_own_lines(const Coordinates& read, const Coordinates& written) {
  for (size_t axis = 0; axis < read.size(); ++axis) {
    const unsigned variation = read[axis].variation() | written[axis].variation();
    if ((variation & kByBlock) != 0 && ((variation & kByThread) != 0 || read[axis] != written[axis]))
      return false;
  }
  return true;
}

/// Both ends place tiles alike, and further apart than the span of the bytes that one of them touches.
bool has_own_span(const std::array<Index, 2>& offsets, const std::array<int, 2>& element_bytes) {
  std::array<Index, 2> origins;
  Range span{Range::kLimit, -Range::kLimit};
  for (const Side side : {kLoad, kStore}) {
    for (const Index::Term& term : offsets[side].terms()) {
      if ((term.atom->variation & kByThread) == 0)
        origins[side] = origins[side] + Index(term.atom, term.coefficient);
    }
    const Index inside = offsets[side] - origins[side];
    if (inside.variation() != 0 && inside.variation() != kByThread) return false;
    span = {std::min(span.least, inside.range().least),
            std::max(span.most, inside.range().most + element_bytes[side] - 1)};
  }
  if (origins[kLoad] != origins[kStore]) return false;
  std::vector<Index::Term> terms = origins[kLoad].terms();
  std::erase_if(terms, [](const Index::Term& term) { return term.atom->kind == Atom::Kind::size; });
  std::ranges::sort(terms, {}, [](const Index::Term& term) { return std::abs(term.coefficient); });
  for (const Index::Term& term : terms) {
    if (term.atom->kind != Atom::Kind::variable || std::abs(term.coefficient) <= span.most - span.least)
      return false;
    span = span + Index(term.atom, term.coefficient).range();
  }
  return true;
}

/// Whether each coordinate that tells tiles apart shows in the offset.
bool tells_tiles_apart(const Index& offset, const Coordinates& at) {
  return std::ranges::all_of(at, [&](const Index& coordinate) {
    return coordinate.variation() != kByBlock || offset.coefficient_of(*coordinate.terms().front().atom) != 0;
  });
}

/// The bytes that follow the traced one: a complex element's other part, if it is loaded or stored as two
/// reals.
std::optional<int> reach(const FusedKernel& kernel, const Port& port) {
  const int bytes = port.array.plane_bytes();
  const ptrdiff_t count = regroupings(kernel, port.route);
  if (count == 0) return bytes;
  const std::vector<StepId>& steps = port.is_store ? port.route.pushed : port.route.pulled;
  if (count > 1 || steps.empty() || port.array.shape.empty() || port.array.strides.back() != 1)
    return std::nullopt;
  const Step& at_memory = kernel.steps[steps.back()];
  const bool is_pair =
      port.is_store ? at_memory.as<Step::AsReal>() != nullptr : at_memory.as<Step::AsComplex>() != nullptr;
  return is_pair ? std::optional(2 * bytes) : std::nullopt;
}

}  // namespace

bool keeps_axis(const FusedKernel& kernel, PortId port, size_t axis) {
  const Coordinates at = any_element(kernel, port);
  return axis < at.size() && axis < kernel.ports[port].array.shape.size() &&
         trace(kernel, port, at).site.at[axis] == at[axis];
}

bool tiles_keep_apart(const FusedKernel& kernel, PortId load, PortId store) {
  const Array& source = kernel.ports[load].array;
  const Array& destination = kernel.ports[store].array;
  if (source.is_empty()) return true;
  if (destination.part_axis >= 0 || kernel.adds(store) || kernel.is_indexed(load)) return false;
  if (loads_where_it_stores(kernel, load, store)) return true;
  const std::array reaches{reach(kernel, kernel.ports[load]), reach(kernel, kernel.ports[store])};
  if (!reaches[kLoad] || !reaches[kStore] || source.planar != destination.planar) return false;
  const Coordinates at = any_element(kernel, load);
  const Trace read = trace(kernel, load, at);
  const Trace written = trace(kernel, store, any_element(kernel, store));
  if (reaches[kLoad] == reaches[kStore] && written.site.live.is_always()) {
    if (read.byte_offset == written.byte_offset && at == any_element(kernel, store)) return true;
    if (lie_alike(source, destination) && keeps_to_own_lines(read.site.at, written.site.at)) return true;
  }
  return tells_tiles_apart(read.byte_offset, at) &&
         has_own_span({read.byte_offset, written.byte_offset}, {*reaches[kLoad], *reaches[kStore]});
}

bool loads_where_it_stores(const FusedKernel& kernel, PortId load, PortId store) {
  const Port& from = kernel.ports[load];
  const Port& to = kernel.ports[store];
  return from.segment == to.segment && from.route.pushed == to.route.pushed && from.route.pulled.empty() &&
         lie_alike(from.array, to.array) && from.array.planar == to.array.planar &&
         from.array.dtype == to.array.dtype;
}

bool swaps_in_pairs(const FusedKernel& kernel) {
  const Port& load = kernel.ports[kLoad];
  const Port& store = kernel.ports[kStore];
  if (kernel.segments.size() != 2 || kernel.is_indexed(kLoad) || regroupings(kernel, load.route) > 0 ||
      !load.route.pushed.empty() || !store.route.pushed.empty() || !lie_alike(load.array, store.array))
    return false;
  const Coordinates at = any_element(kernel, kLoad);
  const Site partner = trace(kernel, kLoad, at).site;
  return partner.live.is_always() && trace(kernel, kLoad, partner.at).site.at == at;
}

}  // namespace heddle
