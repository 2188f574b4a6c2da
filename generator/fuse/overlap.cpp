#include "generator/fuse/overlap.hpp"

#include <algorithm>

#include "generator/emit/chain.hpp"
#include "generator/fuse/fuse.hpp"

namespace heddle {
namespace {

/// Any element at one end of the tile. The coordinates that tell tiles apart vary by block, the others by
/// thread.
Coordinates any_element(const KernelPlan& plan, Side side) {
  const std::set<int> whole = whole_axes(plan.tile_steps());
  const Shape& shape = plan.shape_at(plan.edge(side));
  Coordinates at;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const int64_t extent = shape[axis].range().most;
    // Variables are known by their names, so one of another extent needs another name.
    const std::string name = std::to_string(axis) + " below " + std::to_string(extent);
    at.push_back(Index::variable(name, extent, whole.contains(axis) ? kByThread : kByBlock));
  }
  return at;
}

/// Whether elements are taken apart or put together, so that one trace does not cover all that is accessed.
bool regroups(Steps steps) {
  return std::ranges::any_of(
      steps, [](const Step& step) { return step.as<Step::AsReal>() || step.as<Step::AsComplex>(); });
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
std::optional<int> reach(const KernelPlan& plan, Side side) {
  const Array& array = plan.array(side);
  const Steps steps = side == kLoad ? plan.load_steps() : plan.store_steps();
  if (!regroups(steps)) return array.contiguous_bytes();
  const auto is_step_at_memory = [&](const Step& step) {
    return side == kLoad
               ? step.as<Step::AsComplex>() && std::all_of(steps.data(), &step, is_pointwise)
               : step.as<Step::AsReal>() && std::all_of(&step + 1, steps.data() + steps.size(), is_pointwise);
  };
  const auto only = std::ranges::find_if(steps, is_step_at_memory);
  if (only == steps.end() || array.strides.back() != 1 || regroups({steps.begin(), only}) ||
      regroups({only + 1, steps.end()})) {
    return std::nullopt;
  }
  return 2 * array.contiguous_bytes();
}

}  // namespace

bool lie_alike(const Array& a, const Array& b) {
  return a.shape == b.shape && a.strides == b.strides && a.offset == b.offset &&
         a.contiguous_bytes() == b.contiguous_bytes();
}

bool keeps_first_axis(const KernelPlan& plan, Side side) {
  const Coordinates at = any_element(plan, side);
  return !at.empty() && !plan.array(side).shape.empty() &&
         trace(plan, side, at).site.at.front() == at.front();
}

bool tiles_keep_apart(const KernelPlan& plan) {
  if (element_count(plan.source.shape) == 0) return true;
  const std::array reaches{reach(plan, kLoad), reach(plan, kStore)};
  if (!reaches[kLoad] || !reaches[kStore] || plan.source.planar != plan.destination.planar) return false;
  const Coordinates at = any_element(plan, kLoad);
  const Trace read = trace(plan, kLoad, at);
  const Trace written = trace(plan, kStore, any_element(plan, kStore));
  if (reaches[kLoad] == reaches[kStore] && written.site.live.is_always()) {
    if (read.byte_offset == written.byte_offset && at == any_element(plan, kStore)) return true;
    if (lie_alike(plan.source, plan.destination) && keeps_to_own_lines(read.site.at, written.site.at))
      return true;
  }
  return tells_tiles_apart(read.byte_offset, at) &&
         has_own_span({read.byte_offset, written.byte_offset}, {*reaches[kLoad], *reaches[kStore]});
}

bool swaps_in_pairs(const KernelPlan& plan) {
  if (!plan.tile_steps().empty() || regroups(plan.steps) || !lie_alike(plan.source, plan.destination))
    return false;
  const Coordinates at = any_element(plan, kLoad);
  const Site partner = trace(plan, kLoad, at).site;
  return partner.live.is_always() && trace(plan, kLoad, partner.at).site.at == at;
}

}  // namespace heddle
