// Each view as the spec format defines it: a rule from a result's coordinates to its source's.
#include "runtime/reference/views.hpp"

#include <algorithm>

#include "generator/support/check.hpp"
#include "runtime/reference/cursor.hpp"

namespace heddle::reference {
namespace {

/// Rewrites coordinates in place. It returns false if they have no source.
using Rule = std::function<bool(Extents&)>;

Rule transpose_rule(const std::vector<int>& axes) {
  return [&axes, source = Extents(axes.size())](Extents& at) mutable {
    for (size_t i = 0; i < axes.size(); ++i) source[axes[i]] = at[i];
    at.swap(source);
    return true;
  };
}

Rule flip_rule(const spec::Flip& flip, const Extents& before) {
  return [&](Extents& at) {
    for (const int axis : flip.axes) at[axis] = before[axis] - 1 - at[axis];
    return true;
  };
}

Rule roll_rule(const spec::Roll& roll, const Extents& before, const SizeValues& sizes) {
  return [&, shifts = evaluate(roll.shifts, sizes)](Extents& at) {
    for (size_t i = 0; i < roll.axes.size(); ++i) {
      const int axis = roll.axes[i];
      at[axis] = floor_mod(at[axis] - shifts[i] % before[axis], before[axis]);
    }
    return true;
  };
}

Rule slice_rule(const spec::Slice& slice, const SizeValues& sizes) {
  return [&slice, start = slice.start.evaluate(sizes)](Extents& at) {
    at[slice.axis] = start + at[slice.axis] * slice.step;
    return true;
  };
}

Rule pick_rule(const spec::Pick& pick) {
  return [&](Extents& at) {
    at.insert(at.begin() + pick.axis, pick.index);
    return true;
  };
}

Rule pad_rule(const spec::Pad& pad, int64_t n, const SizeValues& sizes) {
  return [&pad, n, before = pad.before.evaluate(sizes)](Extents& at) {
    int64_t& i = at[pad.axis];
    i -= before;
    switch (pad.mode) {
      case spec::PadMode::constant: break;
      case spec::PadMode::edge: i = std::clamp<int64_t>(i, 0, n - 1); break;
      case spec::PadMode::wrap: i = floor_mod(i, n); break;
      case spec::PadMode::reflect:
        i = n == 1 ? 0 : floor_mod(i, 2 * n - 2);
        if (i >= n) i = 2 * n - 2 - i;
        break;
    }
    return i >= 0 && i < n;
  };
}

Rule frame_rule(const spec::Frame& frame) {
  return [&](Extents& at) {
    at[frame.axis] = at[frame.axis] * frame.hop + at[frame.axis + 1];
    at.erase(at.begin() + frame.axis + 1);
    return true;
  };
}

int64_t parity_of(const Extents& at, const std::vector<int>& axes) {
  int64_t sum = 0;
  for (const int axis : axes) sum += at[axis];
  return sum % 2;
}

Rule checkerboard_rule(const std::vector<int>& axes) {
  return [&](Extents& at) {
    const int64_t parity = at.front();
    at.erase(at.begin());
    at[axes.back()] *= 2;
    if (parity_of(at, axes) != parity) ++at[axes.back()];
    return true;
  };
}

Rule uncheckerboard_rule(const std::vector<int>& axes) {
  return [&](Extents& at) {
    const int64_t parity = parity_of(at, axes);
    at[axes.back()] /= 2;
    at.insert(at.begin(), parity);
    return true;
  };
}

Positions follow(const Rule& rule, const Extents& before, const Extents& after, Positions positions) {
  Cursor cursor(after);
  Extents at;
  for (int64_t& position : positions) {
    at = cursor(position);
    position = rule(at) ? ravel(at, before) : kNoSource;
  }
  return positions;
}

/// Through a transpose of an array of shape `before`.
Positions transposed_sources(const std::vector<int>& axes, const Extents& before, Positions positions) {
  Extents after;
  for (const int axis : axes) after.push_back(before[axis]);
  return follow(transpose_rule(axes), before, after, std::move(positions));
}

Positions repeat_sources(const spec::Repeat& repeat, const SizeValues& sizes, Positions positions) {
  const Extents split = evaluate(repeat.split, sizes);
  const Extents repeated = evaluate(repeat.repeated, sizes);
  return broadcast_sources(split, repeated, transposed_sources(repeat.axes, repeated, std::move(positions)));
}

}  // namespace

Positions view_sources(const spec::Op& op, const Extents& before, const SizeValues& sizes,
                       Positions positions) {
  if (std::holds_alternative<spec::Reshape>(op.action)) return positions;
  if (const auto* rearrange = std::get_if<spec::Rearrange>(&op.action))
    return transposed_sources(rearrange->axes, evaluate(rearrange->split, sizes), std::move(positions));
  if (const auto* repeat = std::get_if<spec::Repeat>(&op.action))
    return repeat_sources(*repeat, sizes, std::move(positions));
  const Rule rule =
      std::visit(Overloaded{[&](const spec::Transpose& view) { return transpose_rule(view.axes); },
                            [&](const spec::Flip& view) { return flip_rule(view, before); },
                            [&](const spec::Roll& view) { return roll_rule(view, before, sizes); },
                            [&](const spec::Slice& view) { return slice_rule(view, sizes); },
                            [&](const spec::Pick& view) { return pick_rule(view); },
                            [&](const spec::Pad& view) { return pad_rule(view, before[view.axis], sizes); },
                            [&](const spec::Frame& view) { return frame_rule(view); },
                            [&](const spec::Checkerboard& view) { return checkerboard_rule(view.axes); },
                            [&](const spec::Uncheckerboard& view) { return uncheckerboard_rule(view.axes); },
                            [&](const auto&) { return Rule(); }},
                 op.action);
  ensure(rule != nullptr, "the reference knows every op");
  return follow(rule, before, evaluate(op.shape, sizes), std::move(positions));
}

Positions part_sources(int axis, int64_t start, const Extents& before, const Extents& after,
                       Positions positions) {
  const spec::Pad place{.axis = axis, .before = start};
  return follow(pad_rule(place, before[axis], {}), before, after, std::move(positions));
}

Positions broadcast_sources(const Extents& before, const Extents& after, Positions positions) {
  if (count_of(before) == count_of(after)) return positions;
  Cursor cursor(after);
  for (int64_t& position : positions) position = broadcast_source(before, cursor(position));
  return positions;
}

int64_t broadcast_source(const Extents& shape, const Extents& coordinates) {
  const size_t added_axes = coordinates.size() - shape.size();
  int64_t position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) position = position * shape[axis] + coordinates[added_axes + axis];
  }
  return position;
}

}  // namespace heddle::reference
