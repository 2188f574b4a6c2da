#include "generator/rewrite/split/links.hpp"

#include <algorithm>

#include "generator/support/check.hpp"

namespace heddle::rewrite {
namespace {

using Axis = std::optional<int>;

/// Of an op that makes `made` axes of its result from `used` ones, both from `first` on.
Axis around(int axis, int first, int used, int made) {
  return axis < first ? Axis(axis) : axis < first + made ? std::nullopt : Axis(axis - made + used);
}

Axis unless_among(const std::vector<int>& axes, int axis) {
  return axis < 0 || std::ranges::count(axes, axis) > 0 ? std::nullopt : Axis(axis);
}

/// A broadcast axis is the same for all ranks.
Axis lined_up(const Shape& from, const Shape& to, int axis) {
  const int own = axis - static_cast<int>(to.size() - from.size());
  return own >= 0 && from[own] == to[axis] ? Axis(own) : std::nullopt;
}

Axis linked_axis(const spec::Pipeline& pipeline, const spec::Op& op, size_t argument, int axis) {
  const Shape& shape = pipeline.shape_of(op.arguments[argument]);
  const int gained =
      static_cast<int>(std::ssize(op.shape) - std::ssize(pipeline.shape_of(op.arguments.front())));
  const int last = static_cast<int>(op.shape.size()) - 1;
  const bool is_index = argument > 0;
  return std::visit(
      Overloaded{[&](const spec::Slice& own) { return around(axis, own.axis, 1, 1); },
                 [&](const spec::Pad& own) { return around(axis, own.axis, 1, 1); },
                 [&](const spec::Concatenate& own) { return around(axis, own.axis, 1, 1); },
                 [&](const spec::Pick& own) { return around(axis, own.axis, 1, 0); },
                 [&](const spec::Frame& own) { return around(axis, own.axis, 1, 2); },
                 [&](const spec::Take& own) {
                   const Axis beside = around(axis, own.axis, 1, gained + 1);
                   return !is_index ? beside : beside ? std::nullopt : Axis(axis - own.axis);
                 },
                 [&](const spec::Windows& own) {
                   if (is_index) return axis == own.axis ? Axis(0) : std::nullopt;
                   return around(axis, own.axis, own.count, own.count + 1);
                 },
                 [&](const spec::OverlapAdd& own) {
                   return is_index ? std::nullopt : around(axis, own.axis, own.count + 1, own.count);
                 },
                 [&](const spec::Checkerboard& own) { return unless_among(own.axes, axis - 1); },
                 [&](const spec::Uncheckerboard& own) {
                   return unless_among(own.axes, axis) ? Axis(axis + 1) : std::nullopt;
                 },
                 [&](const spec::AsReal&) { return around(axis, last, 0, 1); },
                 [&](const spec::AsComplex&) { return Axis(axis); },
                 [&](const spec::Cast&) { return Axis(axis); },
                 [&](const spec::Map& own) {
                   if (!own.axis) return lined_up(shape, op.shape, axis);
                   Shape unstacked = op.shape;
                   unstacked.erase(unstacked.begin() + *own.axis);
                   const Axis before = around(axis, *own.axis, 0, 1);
                   return before ? lined_up(shape, unstacked, *before) : std::nullopt;
                 },
                 // These have their links from the views or axes that the splitter takes them apart into.
                 []<OneOf<spec::Reshape, spec::Transpose, spec::Rearrange, spec::Repeat, spec::Reduce,
                          spec::Flip, spec::Roll, spec::Transform, spec::Cosine>
                        Action>(const Action&) { return Axis(); }},
      op.action);
}

Size elements_before(const Shape& shape, int axis) {
  return element_count(Shape(shape.begin(), shape.begin() + axis));
}

}  // namespace

Link link_of_reshape(const Shape& from, const Shape& to) {
  return [from, to](size_t, int axis, int64_t ranks) -> Axis {
    const auto divides = [&](const Size& extent) { return extent.constant() % ranks == 0; };
    if (!to[axis].is_constant() || element_count(to) == 0) return std::nullopt;
    // Of axes that follow as many elements, all but the last have an extent of 1.
    const auto ones_before = [](const Shape& shape, int own) {
      return std::find_if(shape.rend() - own, shape.rend(), [](const Size& extent) { return extent != 1; }) -
             (shape.rend() - own);
    };
    for (int own = 0; own < std::ssize(from); ++own) {
      if (!from[own].is_constant() || elements_before(from, own) != elements_before(to, axis)) continue;
      if (from[own] == 1 || to[axis] == 1) {
        if (from[own] == to[axis] && ones_before(from, own) == ones_before(to, axis)) return own;
      } else if (from[own] == to[axis] || (divides(from[own]) && divides(to[axis]))) {
        return own;
      }
    }
    return std::nullopt;
  };
}

Link link_of_transpose(const std::vector<int>& axes) {
  return [axes](size_t, int axis, int64_t) { return Axis(axes[axis]); };
}

Link link_of_broadcast(const Shape& from, const Shape& to) {
  return [from, to](size_t, int axis, int64_t) { return lined_up(from, to, axis); };
}

Link link_of(const spec::Pipeline& pipeline, const spec::Op& op) {
  return [&](size_t argument, int axis, int64_t) { return linked_axis(pipeline, op, argument, axis); };
}

}  // namespace heddle::rewrite
