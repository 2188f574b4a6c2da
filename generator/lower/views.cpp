#include "generator/lower/views.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "generator/support/check.hpp"

namespace heddle {
namespace {

Shape squeezed(Shape shape) {
  std::erase(shape, Size(1));
  return shape;
}

/// The shape that both are made of by merging axes, if that is neither of them. Otherwise empty.
Shape finer_than_both(const Shape& a, const Shape& b) {
  std::set<int64_t, std::greater<>> strides;
  for (const Shape& shape : {a, b}) {
    if (!element_count(shape).is_constant() || squeezed(shape) != shape || element_count(shape) == 0)
      return {};
    for (const Size& stride : dense_strides(shape)) strides.insert(stride.constant());
  }
  Shape finer;
  for (int64_t outer = element_count(a).constant(); const int64_t stride : strides) {
    if (outer % stride != 0) return {};
    finer.emplace_back(std::exchange(outer, stride) / stride);
  }
  return finer == a || finer == b ? Shape() : finer;
}

/// The extents that an axis of the chain was merged from, if a transpose before that moved the rows in among
/// them.
Shape turned_parts(Chain chain, int axis) {
  const auto skip_pointwise = [&] {
    while (is_pointwise(chain.step())) chain = chain.from(chain.step().inputs.front());
  };
  skip_pointwise();
  if (!view_in<View::Reshape>(chain.step())) return {};
  const View& merge = *chain.step().as<View>();
  const std::vector<Shape> parts = split_into(merge.to, merge.from);
  chain = chain.from(chain.step().inputs.front());
  skip_pointwise();
  const auto* turn = view_in<View::Permute>(chain.step());
  if (!turn || turn->axes.back() + 1 == std::ssize(turn->axes) || parts.empty()) return {};
  return squeezed(parts[axis]);
}

/// A visitor of the ops' actions.
class ViewLowerer {
 public:
  ViewLowerer(LoweredValue& value, const spec::Op& op, const std::function<bool(int axis)>& due)
      : value_(value), axes_(value.axes), chain_(axes_.chain()), op_(op), due_(due) {}

  void operator()(const spec::Reshape& /*op*/) { reshape(op_.shape); }
  void operator()(const spec::Transpose& op) { transpose(op.axes); }

  void operator()(const spec::Rearrange& op) {
    reshape(op.split);
    transpose(op.axes);
    reshape(op_.shape);
  }

  void operator()(const spec::Repeat& op) {
    reshape(op.split);
    Shape stretched = chain_.shape();
    for (int axis = 0; axis < std::ssize(op.split); ++axis) {
      if (op.split[axis] == 1) stretched[axes_.digits(axis).front()] = op.repeated[axis];
    }
    chain_.broadcast(stretched);
    transpose(op.axes);
    reshape(op_.shape);
  }

  void operator()(const spec::Flip& op) {
    for (const int axis : op.axes) {
      if (!due_(axis)) continue;
      const int position = axes_.merge(axis);
      chain_.add_view(View::Stride{position, chain_.shape()[position] - 1, -1}, chain_.shape());
    }
  }

  void operator()(const spec::Roll& op) {
    for (size_t i = 0; i < op.axes.size(); ++i) {
      if (!due_(op.axes[i])) continue;
      const int position = axes_.merge(op.axes[i]);
      chain_.add_view(View::Rotate{position, op.shifts[i]}, chain_.shape());
    }
  }

  void operator()(const spec::Slice& op) {
    if (due_(op.axis)) slice(op, op_.shape[op.axis]);
  }

  void operator()(const spec::Pick& op) {
    slice({op.axis, op.index}, 1);
    value_.erase(op.axis);
  }

  void operator()(spec::Pad op) {
    const Size& extent = op_.shape[op.axis];
    op.axis = axes_.merge(op.axis);
    const bool keeps_rows = op.mode == spec::PadMode::constant || op.mode == spec::PadMode::wrap;
    if (const Shape parts = turned_parts(chain_, op.axis); parts.size() > 1 && keeps_rows &&
                                                           extent.is_constant() && op.before.is_constant() &&
                                                           element_count(parts).is_constant())
      return pad_by_rows(op, parts.front().constant(), extent.constant());
    chain_.add_view(op, chain_.shape_with(op.axis, extent));
  }

  void operator()(const spec::Frame& op) {
    in_order([&] { chain_.add_view(op, op_.shape); });
  }

  void operator()(const spec::Checkerboard& op) {
    in_order([&] {
      const int parity = op.axes.back() + 1;
      Shape pairs(op_.shape.begin() + 1, op_.shape.end());
      pairs.insert(pairs.begin() + parity, 2);
      chain_.reshape(pairs);
      turn_by_parity(op.axes);
      chain_.permute(moving_axis(chain_.shape().size(), parity, 0));
    });
  }

  void operator()(const spec::Uncheckerboard& op) {
    in_order([&] {
      chain_.permute(moving_axis(chain_.shape().size(), 0, op.axes.back() + 1));
      turn_by_parity(op.axes);
      chain_.reshape(op_.shape);
    });
  }

  void operator()(const spec::AsReal& /*op*/) {
    in_order([&] { chain_.add(Step::AsReal{}, op_.shape, op_.dtype); });
  }

  void operator()(const spec::AsComplex& /*op*/) {
    in_order([&] {
      chain_.cast(component_of(op_.dtype));
      chain_.add(Step::AsComplex{}, op_.shape, op_.dtype);
    });
  }

  template <class Other>
  requires(!ViewOp<Other>) void operator()(const Other& /*op*/) {
    ensure(false, "only a view is lowered as one");
  }

 private:
  /// For steps that change the number of axes.
  void in_order(const std::function<void()>& add_steps) {
    axes_.settle();
    add_steps();
    axes_ = Axes(chain_);
  }

  void reshape(const Shape& shape) { add_reshape(value_, shape); }
  void transpose(const std::vector<int>& axes) { add_transpose(value_, axes); }

  void slice(const spec::Slice& op, const Size& extent) {
    const int position = axes_.merge(op.axis);
    chain_.add_view(View::Stride{position, op.start, op.step}, chain_.shape_with(position, extent));
  }

  /// A store can take a crop, but no pad. So this adds whole rows of a merged axis, which a load can do with
  /// the transpose in plain view, and crops the excess.
  void pad_by_rows(spec::Pad pad, int64_t rows, int64_t extent) {
    const int64_t row = chain_.shape()[pad.axis].constant() / rows;
    const int64_t excess = round_up(pad.before.constant(), row) - pad.before.constant();
    const int64_t padded_rows = ceil_div(excess + extent, row);
    const Shape merged = chain_.shape_with(pad.axis, padded_rows * row);
    Shape split = chain_.shape_with(pad.axis, row);
    split.insert(split.begin() + pad.axis, rows);
    chain_.reshape(split);
    pad.before = ceil_div(pad.before.constant(), row);
    chain_.add_view(pad, chain_.shape_with(pad.axis, padded_rows));
    chain_.reshape(merged);
    if (padded_rows * row != extent)
      chain_.add_view(View::Stride{pad.axis, excess, 1}, chain_.shape_with(pad.axis, extent));
  }

  /// With the last of `axes` split into pairs, swaps those where the other coordinates have an odd sum.
  void turn_by_parity(const std::vector<int>& axes) {
    View::Rotate turn{axes.back() + 1, 0};
    for (const int axis : std::span(axes).first(axes.size() - 1))
      turn.skew_axes.push_back(axis + (axis >= turn.axis ? 1 : 0));
    chain_.add_view(turn, chain_.shape());
  }

  LoweredValue& value_;
  Axes& axes_;
  Chain& chain_;
  const spec::Op& op_;
  const std::function<bool(int axis)>& due_;
};

}  // namespace

void add_reshape(LoweredValue& value, const Shape& shape) {
  Axes& axes = value.axes;
  if (shape == axes.shape()) return;
  // A reduction can undo a merge that stands alone, and then share the transform's kernel.
  if (const Shape finer = finer_than_both(axes.shape(), shape); value.follows_transform && !finer.empty())
    add_reshape(value, finer);
  if (value.follows_transform && axes.split_at_digits(shape)) {
    value.last_transform = {};
    return;
  }
  if (!value.follows_transform || squeezed(shape) != squeezed(axes.shape())) return axes.reshape(shape);
  // Axes of extent 1 come and go without putting a spectrum in order, which a broadcast could not follow.
  for (Shape now = axes.shape(); now != shape; now = axes.shape()) {
    const auto differing = std::ranges::mismatch(now, shape).in1;
    const auto axis = static_cast<int>(differing - now.begin());
    differing != now.end() && *differing == 1 ? value.erase(axis) : value.insert(axis);
  }
}

void add_transpose(LoweredValue& value, const std::vector<int>& axes) {
  value.axes.transpose(axes);
  if (!value.follows_transform) value.axes.settle();
}

bool keeps_to_axes(const spec::Op& op) {
  return element_count(op.shape) != 0 && op.is<spec::Slice, spec::Roll, spec::Flip>();
}

void add_view_op(LoweredValue& value, const spec::Op& op, const std::function<bool(int axis)>& due) {
  std::visit(ViewLowerer(value, op, due), op.action);
}

}  // namespace heddle
