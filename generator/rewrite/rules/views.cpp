// The rules of the ops that move elements. Whatever such an op repeats, its rule adds up.
#include <algorithm>

#include "generator/rewrite/rules/rules.hpp"
#include "generator/spec/prover.hpp"

namespace heddle::rewrite {
namespace {

/// Adds up the elements that lie whole periods apart.
void sum_periods(Value& g, int axis, const Size& period) {
  const Size periods = floor_div(g.shape()[axis] - 1, period) + 1;
  Shape split = g.pad(axis, 0, periods * period - g.shape()[axis]).shape();
  split[axis] = period;
  const Shape summed = split;
  split.insert(split.begin() + axis, periods);
  g.reshape(split).apply({{"op", "reduce"}, {"fn", "sum"}, {"axis", axis}}, summed);
}

/// For a margin that runs away from its end of the array, and may go round that many times.
void add_rounds(Value& margin, const spec::Pad& pad, const Size& extent) {
  const int axis = pad.axis;
  const Size reached = min(extent, margin.shape()[axis]);
  if (pad.mode == spec::PadMode::wrap) {
    sum_periods(margin, axis, max(reached, 1));
    margin.slice(axis, 0, reached);
    return;
  }
  sum_periods(margin, axis, max(2 * reached - 2, 1));
  const Value way_back =
      Value(margin).slice(axis, reached, max(reached - 2, 0)).flip(axis).place(axis, 1, reached);
  margin.slice(axis, 0, reached).add({way_back});
}

/// What a margin adds to the gradient of the array that was padded.
Value part_of(Value margin, bool is_before, const spec::Pad& pad, const Forward& op) {
  const int axis = pad.axis;
  const Size& extent = op.shape()[axis];
  if (pad.mode == spec::PadMode::edge) {
    Shape one = margin.shape();
    one[axis] = 1;
    return margin.sum_to(one).pad(axis, is_before ? 0 : extent - 1, is_before ? extent - 1 : 0);
  }
  const bool wraps = pad.mode == spec::PadMode::wrap;
  if (is_before) margin.flip(axis);
  margin.pad(axis, wraps ? 0 : 1, 0);
  if (!spec::Prover(op.pipeline, extent).is_natural(extent - margin.shape()[axis]))
    add_rounds(margin, pad, extent);
  margin.pad(axis, 0, extent - margin.shape()[axis]);
  return is_before == wraps ? margin.flip(axis) : margin;
}

void add_at_starts(Value& g, const spec::Windows& windows, const Value& starts, const Shape& shape) {
  std::vector<int> axes;
  Shape extents;
  for (int axis = windows.axis; axis < windows.axis + windows.count; ++axis) {
    axes.push_back(axis);
    extents.push_back(shape[axis]);
  }
  g.apply({{"op", "overlap_add"}, {"axes", axes}, {"starts", starts.name()}, {"n", json_of(extents)}}, shape,
          {starts.name()});
}

/// For each element, where the list takes it, or else the list's length. Empty if it takes one twice, or few.
std::vector<int64_t> inverse_of(const std::vector<int64_t>& listed, const Size& extent) {
  const auto count = std::ssize(listed);
  if (!extent.is_constant() || extent.constant() > 4 * count) return {};
  std::vector<int64_t> inverse(extent.constant(), count);
  for (int64_t k = 0; k < count; ++k) {
    if (std::exchange(inverse[floor_mod(listed[k], extent.constant())], k) != count) return {};
  }
  return inverse;
}

}  // namespace

void pull_back(const spec::Reshape& /*view*/, const Forward& op, Value& g) { g.reshape(op.shape()); }

void pull_back(const spec::Transpose& view, const Forward& op, Value& g) {
  g.untranspose(op.shape(), view.axes);
}

void pull_back(const spec::Rearrange& view, const Forward& op, Value& g) {
  g.untranspose(view.split, view.axes).reshape(op.shape());
}

void pull_back(const spec::Repeat& view, const Forward& op, Value& g) {
  g.untranspose(view.repeated, view.axes).sum_to(view.split).reshape(op.shape());
}

void pull_back(const spec::Flip& view, const Forward& op, Value& g) {
  g.apply_along(view.axes, {{"op", "flip"}, {"axes", view.axes}}, op.shape());
}

void pull_back(const spec::Roll& view, const Forward& op, Value& g) {
  Json back{{"op", op.op.name == "roll"       ? "roll"
                   : op.op.name == "fftshift" ? "ifftshift"
                                              : "fftshift"},
            {"axes", view.axes}};
  for (const Json& shift : op.written.value("shift", Json::array()))
    back["shift"].push_back(shift.is_string() ? Json("-(" + shift.get<std::string>() + ")")
                                              : json_of(-Size(shift.get<int64_t>())));
  g.apply_along(view.axes, back, op.shape());
}

void pull_back(const spec::Slice& view, const Forward& op, Value& g) {
  const int axis = view.axis;
  const Size count = g.shape()[axis];
  const int64_t step = std::abs(view.step);
  if (view.step < 0) g.flip(axis);
  if (step > 1) {
    Shape spread = g.shape();
    spread[axis] = count * step;
    Shape split = g.shape();
    split.insert(split.begin() + axis + 1, 1);
    g.reshape(split).pad(axis + 1, 0, step - 1).reshape(spread);
  }
  // A slice of no elements may start anywhere.
  const Size lowest = view.step > 0 ? view.start : view.start - (count - 1) * step;
  g.place(axis, spec::Prover(op.pipeline, count).larger(lowest, 0), op.shape()[axis]);
}

void pull_back(const spec::Pad& view, const Forward& op, Value& g) {
  const int axis = view.axis;
  const Size extent = op.shape()[axis];
  const Size after = g.shape()[axis] - view.before - extent;
  std::vector<Value> margins;
  if (view.mode != spec::PadMode::constant && view.before != 0)
    margins.push_back(part_of(Value(g).slice(axis, 0, view.before), true, view, op));
  if (view.mode != spec::PadMode::constant && after != 0)
    margins.push_back(part_of(Value(g).slice(axis, view.before + extent, after), false, view, op));
  g.slice(axis, view.before, extent).add(margins);
}

void pull_back(const spec::Frame& view, const Forward& op, Value& g) {
  g.apply(
      {{"op", "overlap_add"}, {"axis", view.axis}, {"hop", view.hop}, {"n", json_of(op.shape()[view.axis])}},
      op.shape());
}

void pull_back(const spec::Take& view, const Forward& op, Value& g) {
  const int axis = view.axis;
  const Size extent = op.shape()[axis];
  const bool is_listed = op.arguments.size() == 1;
  const Size count = is_listed ? std::ssize(view.listed) : element_count(op.arguments.back().shape());
  Shape flat = op.shape();
  flat[axis] = count;
  if (is_listed && count == 1) {
    const Size index = view.listed.front() - extent * floor_div(Size(view.listed.front()), extent);
    g.reshape(flat).pad(axis, index, extent - 1 - index);
  } else if (const std::vector<int64_t> inverse = inverse_of(view.listed, extent); !inverse.empty()) {
    g.pad(axis, 0, count == extent ? 0 : 1)
        .apply({{"op", "take"}, {"axis", axis}, {"indices", inverse}}, op.shape());
  } else {
    const Value starts = is_listed
                             ? g.zeros({extent})
                                   .map(Formula::coordinate(0))
                                   .apply({{"op", "take"}, {"axis", 0}, {"indices", view.listed}}, {count})
                             : Value(op.arguments.back()).reshape({count});
    flat.insert(flat.begin() + axis + 1, 1);
    add_at_starts(g.reshape(flat), {axis}, starts, op.shape());
  }
}

void pull_back(const spec::Windows& view, const Forward& op, Value& g) {
  add_at_starts(g, view, op.arguments.back(), op.shape());
}

void pull_back(const spec::OverlapAdd& sum, const Forward& op, Value& g) {
  const auto first = op.shape().begin() + sum.axis + 1;
  if (sum.hop) {
    g.slice(sum.axis, 0, (op.shape()[sum.axis] - 1) * *sum.hop + *first)
        .apply({{"op", "frame"}, {"axis", sum.axis}, {"length", json_of(*first)}, {"hop", *sum.hop}},
               op.shape());
    return;
  }
  const std::string& starts = op.arguments.back().name();
  g.apply({{"op", "frame"},
           {"axes", op.written["axes"]},
           {"length", json_of(Shape(first, first + sum.count))},
           {"starts", starts}},
          op.shape(), {starts});
}

void pull_back(const spec::Checkerboard& view, const Forward& op, Value& g) {
  g.apply({{"op", "uncheckerboard"}, {"axes", view.axes}}, op.shape());
}

void pull_back(const spec::Uncheckerboard& view, const Forward& op, Value& g) {
  g.apply({{"op", "checkerboard"}, {"axes", view.axes}}, op.shape());
}

void pull_back(const spec::AsReal& /*view*/, const Forward& op, Value& g) {
  g.apply({{"op", "as_complex"}}, op.shape()).becomes(spec::NumberKind::complex);
}

void pull_back(const spec::AsComplex& /*view*/, const Forward& op, Value& g) {
  g.apply({{"op", "as_real"}}, op.shape()).becomes(spec::NumberKind::real);
}

/// Rounding to another float type counts as no change.
void pull_back(const spec::Cast& /*cast*/, const Forward& op, Value& g) { g.fit(op.number_kind()); }

}  // namespace heddle::rewrite
