#include "generator/lower/job.hpp"

#include <algorithm>

namespace heddle {

Shape Job::shape_with(int axis, Size extent) const {
  Shape changed = shape();
  changed[axis] = std::move(extent);
  return changed;
}

void Job::add(Step::Action action, Shape to, DType to_dtype) {
  if (element_count(to) == 0) {
    // Padding may yet make something of an empty array, but nothing of the steps before can show in that.
    steps_.clear();
    source_ = dense_array(source_.name, to, to_dtype, source_.buffer);
    return;
  }
  // Taking elements apart and putting them together undo each other.
  if (!steps_.empty() &&
      ((std::holds_alternative<Step::AsComplex>(action) && steps_.back().as<Step::AsReal>()) ||
       (std::holds_alternative<Step::AsReal>(action) && steps_.back().as<Step::AsComplex>())))
    return steps_.pop_back();
  steps_.push_back({std::move(action), shape(), dtype(), std::move(to), to_dtype, op_});
}

void Job::reshape(const Shape& to) {
  if (to != shape()) add_view(View::Reshape{}, to);
}

void Job::permute(const std::vector<int>& axes) {
  if (!std::ranges::is_sorted(axes)) add_view(View::Permute{axes}, permuted(shape(), axes).to);
}

void Job::cast(DType to) {
  if (to != dtype()) add(Step::Cast{}, shape(), to);
}

void Job::resize(int axis, int64_t extent) {
  const int64_t present = shape()[axis].constant();
  if (extent < present) add_view(View::Stride{axis, 0, 1}, shape_with(axis, extent));
  if (extent > present) add_view(View::Pad{.axis = axis}, shape_with(axis, extent));
}

}  // namespace heddle
