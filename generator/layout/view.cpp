#include "generator/layout/view.hpp"

#include "generator/layout/division.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

/// Converts in the smallest groups of axes that hold the same elements, so that untouched axes stay as they
/// are.
Coordinates reshape(const Coordinates& at, const Shape& from, const Shape& to) {
  Coordinates result;
  size_t source = 0;
  while (result.size() < to.size()) {
    const size_t first = source;
    Shape group{to[result.size()]};
    Size taken = 1;
    while (taken != element_count(group)) {
      // Take a source axis unless the group is visibly the smaller side.
      const bool group_is_behind = taken.divided_exactly(element_count(group)).has_value();
      const bool can_grow = result.size() + group.size() < to.size();
      if (source < from.size() && !(group_is_behind && can_grow)) {
        taken = taken * from[source++];
      } else {
        ensure(can_grow, "a reshape keeps the number of elements");
        group.push_back(to[result.size() + group.size()]);
      }
    }
    const Shape merged(from.begin() + first, from.begin() + source);
    const Index position = dot(std::span(at).subspan(first), dense_strides(merged));
    for (Index& coordinate : unflatten(position, group)) result.push_back(std::move(coordinate));
  }
  return result;
}

/// The coordinate rotated forwards or, with a `sign` of -1, backwards.
Index rotate(const View::Rotate& rotation, const Coordinates& at, const Size& extent, int sign) {
  Index moved = at[rotation.axis] + floor_mod(rotation.shift * sign, extent);
  // Subtracting a coordinate is adding n - 1 times it, which keeps the sum from going negative.
  for (const int axis : rotation.skew_axes) moved = moved + at[axis] * (sign > 0 ? Size(1) : extent - 1);
  return divide(moved, extent).remainder;
}

/// From a position among the unwoven elements to that among the woven or, with a `sign` of 1, the other way.
void unweave(const View::Unweave& view, Coordinates& at, int64_t extent, int sign) {
  Index& i = at[view.axis];
  if (view.inverse == (sign > 0)) {
    i = min(i * 2, 2 * extent - 1 - i * 2);
  } else {
    const Division pair = divide(i, 2);
    const Index distance = pair.quotient - pair.remainder * (extent - 1);
    i = max(distance, -distance);
  }
  i = assume_below(i, extent);
}

/// i modulo `period`, where i is `position` less `before`. Only a constant divisor takes negative dividends.
Index wrap(const Index& position, const Size& before, const Size& period) {
  const bool is_constant = before.is_constant() && period.is_constant();
  return divide(is_constant ? position - before : position + floor_mod(-before, period), period).remainder;
}

Index reflect(const Index& position, const Size& before, const Size& extent) {
  if (extent == 1) return 0;
  const Size period = max(2 * extent - 2, 1);
  const Index i = position - before;
  const int64_t least = period.range().least;
  const bool within_one_period = i.range().least >= -least && i.range().most <= least;
  const Index phase = within_one_period ? max(i, -i) : wrap(position, before, period);
  return assume_below(min(phase, Index(period) - phase), extent.range().most);
}

Site unpad(const View::Pad& pad, Coordinates at, const Size& extent) {
  Index& i = at[pad.axis];
  const Index plain = i - pad.before;
  switch (pad.mode) {
    case spec::PadMode::constant:
      i = plain;
      return {std::move(at), extent == 0 ? Condition::never() : Condition::within(plain, extent)};
    case spec::PadMode::edge: i = min(max(plain, 0), Index(extent - 1)); break;
    case spec::PadMode::wrap: i = wrap(i, pad.before, extent); break;
    case spec::PadMode::reflect: i = reflect(i, pad.before, extent); break;
  }
  if (!extent.is_constant()) i = folded_into(extent, i, plain);
  return {std::move(at), {}};
}

}  // namespace

View permuted(const Shape& from, std::vector<int> axes) {
  Shape to;
  for (const int axis : axes) to.push_back(from[axis]);
  return {View::Permute{std::move(axes)}, from, to};
}

Site source_of(const View& view, const Coordinates& at) {
  Site site{at, {}};
  std::visit(
      Overloaded{
          [&](const View::Reshape&) { site.at = reshape(at, view.to, view.from); },
          [&](const View::Permute& permute) {
            for (size_t axis = 0; axis < at.size(); ++axis) site.at[permute.axes[axis]] = at[axis];
          },
          [&](const View::Stride& stride) {
            site.at[stride.axis] = at[stride.axis] * stride.step + stride.start;
          },
          [&](const View::Rotate& rotation) {
            site.at[rotation.axis] = rotate(rotation, at, view.from[rotation.axis], -1);
          },
          [&](const View::Unweave& order) { unweave(order, site.at, view.from[order.axis].constant(), -1); },
          [&](const View::Pad& pad) { site = unpad(pad, at, view.from[pad.axis]); },
          [&](const View::Frame& frame) {
            site.at[frame.axis] = recombine(at[frame.axis] * frame.hop + at[frame.axis + 1]);
            site.at.erase(site.at.begin() + frame.axis + 1);
          },
          [&](const View::Shear& shear) {
            site.at[shear.axis] = at[shear.axis] + (view.to[shear.axis + 1] - 1) - at[shear.axis + 1];
          },
          [&](const View::Broadcast&) {
            site.at.erase(site.at.begin(), site.at.end() - std::ssize(view.from));
            for (size_t axis = 0; axis < view.from.size(); ++axis) {
              if (view.from[axis] == 1) site.at[axis] = 0;
            }
          },
      },
      view.action);
  return site;
}

bool has_inverse(const View& view) {
  return std::holds_alternative<View::Reshape>(view.action) ||
         std::holds_alternative<View::Permute>(view.action) ||
         std::holds_alternative<View::Stride>(view.action) ||
         std::holds_alternative<View::Rotate>(view.action) ||
         std::holds_alternative<View::Unweave>(view.action);
}

Site destination_of(const View& view, const Coordinates& at) {
  Site site{at, {}};
  std::visit(
      Overloaded{
          [&](const View::Reshape&) { site.at = reshape(at, view.from, view.to); },
          [&](const View::Permute& permute) {
            for (size_t axis = 0; axis < at.size(); ++axis) site.at[axis] = at[permute.axes[axis]];
          },
          [&](const View::Stride& stride) {
            const Index distance = (at[stride.axis] - stride.start) * (stride.step < 0 ? -1 : 1);
            const Division steps = divide(distance, std::abs(stride.step));
            site.at[stride.axis] = steps.quotient;
            if (view.to[stride.axis] == view.from[stride.axis]) return;
            site.live = Condition::less(steps.remainder, 1) &&
                        Condition::within(steps.quotient, view.to[stride.axis]);
            // Such a distance is divided as unsigned.
            if (distance.range().least == -Range::kLimit)
              site.live = site.live && Condition::less(-1, distance);
          },
          [&](const View::Rotate& rotation) {
            site.at[rotation.axis] = rotate(rotation, at, view.from[rotation.axis], 1);
          },
          [&](const View::Unweave& order) { unweave(order, site.at, view.from[order.axis].constant(), 1); },
          [](const auto&) { ensure(false, "a view in a store has an inverse"); },
      },
      view.action);
  return site;
}

Size* displacement_of(View& view) {
  if (auto* stride = std::get_if<View::Stride>(&view.action)) return &stride->start;
  if (auto* rotation = std::get_if<View::Rotate>(&view.action)) return &rotation->shift;
  auto* pad = std::get_if<View::Pad>(&view.action);
  return pad != nullptr ? &pad->before : nullptr;
}

bool is_fixed(View view) {
  const Size* displacement = displacement_of(view);
  return displacement == nullptr || displacement->is_constant();
}

int only_axis_of(const View& view) {
  return std::visit(
      Overloaded{
          [](const View::Stride& stride) { return stride.axis; },
          [](const View::Rotate& rotation) { return rotation.skew_axes.empty() ? rotation.axis : -1; },
          [](const View::Unweave& order) { return order.axis; },
          [](const View::Pad& pad) { return pad.axis; },
          [](const auto&) { return -1; },
      },
      view.action);
}

}  // namespace heddle
