#include "generator/fuse/lengths.hpp"

#include <algorithm>

#include "generator/support/check.hpp"

namespace heddle {
namespace {

std::set<std::string> names_in(const Shape& shape) {
  std::set<std::string> names;
  for (const Size& extent : shape) names.merge(extent.names());
  return names;
}

void add_expressions(Lengths& lengths, const std::vector<Size>& sizes) {
  for (const Size& size : sizes) {
    if (!size.is_monomial()) lengths.names.merge(size.names());
  }
}

void add_array(Lengths& lengths, const spec::Array& array) {
  add_expressions(lengths, array.shape);
  add_expressions(lengths, array.strides);
  add_expressions(lengths, {array.offset});
  lengths.reaches.insert(lengths.reaches.end(), array.shape.begin(), array.shape.end());
}

void add_op(Lengths& lengths, const spec::Pipeline& pipeline, const spec::Op& op) {
  add_expressions(lengths, op.shape);
  lengths.reaches.insert(lengths.reaches.end(), op.shape.begin(), op.shape.end());
  const std::set<std::string> kept = names_in(op.shape);
  for (const spec::ValueId argument : op.arguments) {
    for (const std::string& name : names_in(pipeline.shape_of(argument))) {
      if (!kept.contains(name)) lengths.names.insert(name);
    }
  }

  const Shape& before = pipeline.shape_of(op.arguments.front());
  const auto cut = [&](int axis, const Size& place, const Size& reach) {
    lengths.names.merge(names_in({place, before[axis], op.shape[axis]}));
    lengths.reaches.push_back(reach);
    if (axis + 1 != std::ssize(before)) return;
    for (const Size& elements : {before[axis], place, op.shape[axis]})
      lengths.row_cuts.push_back(elements * bytes_of(op.dtype));
  };
  const auto cut_transformed = [&](const auto& transform) {
    for (const int axis : transform.axes) cut(axis, 0, 0);
  };
  // A pad that wraps or reflects starts up to a period in.
  const auto periods = [](spec::PadMode mode) {
    return mode == spec::PadMode::reflect ? 2 : mode == spec::PadMode::wrap ? 1 : 0;
  };
  std::visit(
      Overloaded{
          [&](const spec::Slice& slice) { cut(slice.axis, slice.start, slice.start + before[slice.axis]); },
          [&](const spec::Pad& pad) {
            cut(pad.axis, pad.before, op.shape[pad.axis] + before[pad.axis] * periods(pad.mode));
          },
          [&](const spec::Frame& frame) { lengths.names.merge(before[frame.axis].names()); },
          [&](const spec::OverlapAdd& sum) {
            for (int axis = sum.axis; axis < sum.axis + sum.count; ++axis)
              lengths.names.merge(op.shape[axis].names());
            lengths.names.merge(before[sum.axis].names());
          },
          [&](const spec::Concatenate& join) { cut(join.axis, 0, 0); },
          [&](const spec::Transform& transform) { cut_transformed(transform); },
          [&](const spec::Cosine& cosine) { cut_transformed(cosine); },
          [&](const spec::Roll& roll) {
            for (size_t i = 0; i < roll.axes.size(); ++i) {
              if (!std::ranges::includes(before[roll.axes[i]].names(), roll.shifts[i].names()))
                cut(roll.axes[i], roll.shifts[i], 2 * before[roll.axes[i]]);
            }
          },
          [&](const spec::Reduce& reduce) {
            for (const int axis : reduce.axes) lengths.names.merge(reduce.split[axis].names());
          },
          [](const auto&) {},
      },
      op.action);
}

}  // namespace

Lengths::Lengths(const spec::Pipeline& pipeline) {
  for (spec::ValueId array = 0; array < pipeline.array_count(); ++array)
    add_array(*this, pipeline.array(array));
  for (const spec::Output& output : pipeline.outputs) add_array(*this, output);
  for (const spec::Op& op : pipeline.ops) add_op(*this, pipeline, op);
}

bool Lengths::appear_in(const Size& size) const {
  return std::ranges::any_of(size.names(), [&](const std::string& name) { return names.contains(name); });
}

}  // namespace heddle
