// A value of a draft, to which rules apply one op after another. An op that would change nothing is left out.
#pragma once

#include "generator/rewrite/draft.hpp"

namespace heddle::rewrite {

class Value {
 public:
  Value(Draft& draft, std::string name, Shape shape, spec::NumberKind number_kind)
      : draft_(&draft), name_(std::move(name)), shape_(std::move(shape)), number_kind_(number_kind) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// How its own map reads it, and how any other does.
  [[nodiscard]] Formula x() const { return Formula::current(number_kind_); }
  [[nodiscard]] Formula by_name() const { return Formula::named(name_, number_kind_); }

  /// Beyond this extent, the axis is known to hold only zeros.
  [[nodiscard]] Size nonzero_extent(int axis) const {
    return nonzero_extents_.contains(axis) ? nonzero_extents_.at(axis) : shape_[axis];
  }

  /// Any op that gives this shape. `reads` are the names in it.
  Value& apply(Json op, Shape shape, std::set<std::string> reads = {});
  /// The same for a view that keeps to some axes.
  Value& apply_along(const std::vector<int>& axes, Json op, Shape shape);
  /// For an op that has just made it real or complex.
  Value& becomes(spec::NumberKind number_kind);

  /// Whatever it names must broadcast to this value's shape.
  Value& map(const Formula& formula);
  /// Makes it real or complex, as the gradient of a value of that kind must be.
  Value& fit(spec::NumberKind number_kind) {
    return map(number_kind == spec::NumberKind::complex ? complex(x()) : real(x()));
  }
  Value& stack(const std::vector<Formula>& formulas, int axis);
  [[nodiscard]] std::vector<Value> unstacked(int axis) const;
  Value& add(const std::vector<Value>& others);

  Value& reshape(const Shape& shape);
  Value& transpose(const std::vector<int>& axes);
  /// As `np.moveaxis`.
  Value& move_axis(int from, int to);
  /// Undoes the transposition by `axes` that, with a reshape after it, made this value of one of that shape.
  Value& untranspose(const Shape& shape, const std::vector<int>& axes);
  /// Repeats its axes of extent 1.
  Value& broadcast(const Shape& shape);
  /// The adjoint of broadcasting from that shape, as numpy does.
  Value& sum_to(const Shape& shape);
  Value& flip(int axis) { return apply_along({axis}, {{"op", "flip"}, {"axis", axis}}, shape_); }
  Value& slice(int axis, const Size& start, const Size& length);
  Value& pad(int axis, const Size& before, const Size& after);
  /// Pads it with `before` zeros, and then pads or crops its end to the extent.
  Value& place(int axis, const Size& before, const Size& extent);

  /// They cost nothing, since they read none of this value's elements.
  [[nodiscard]] Value zeros(const Shape& shape) const;

 private:
  [[nodiscard]] Shape shape_with(int axis, const Size& extent) const;

  Draft* draft_;
  std::string name_;
  Shape shape_;
  spec::NumberKind number_kind_;
  std::map<int, Size> nonzero_extents_;
};

}  // namespace heddle::rewrite
