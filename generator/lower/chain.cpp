#include "generator/lower/chain.hpp"

#include <algorithm>

namespace heddle {
namespace {

Array empty_array(const Shape& shape, DType dtype) {
  return dense_array("nothing", shape, dtype, {BufferArgument::Role::table});
}

}  // namespace

Chain Chain::filled(const Shape& shape, DType dtype, uint64_t bits) const {
  Chain chain = from(empty_array({0}, dtype));
  chain.add_view(View::Pad{.value_bits = bits}, {1});
  if (shape.empty()) chain.reshape(shape);
  chain.broadcast(shape);
  return chain;
}

Shape Chain::shape_with(int axis, Size extent) const {
  Shape changed = shape();
  changed[axis] = std::move(extent);
  return changed;
}

void Chain::add(Step::Action action, Shape to, DType to_dtype, const std::vector<StepId>& others) {
  if (element_count(to) == 0) {
    // Padding may yet make something of an empty array, but nothing of the steps before can show in that.
    head_ = graph_->add_source(empty_array(to, to_dtype));
  } else if ((std::holds_alternative<Step::AsComplex>(action) && step().as<Step::AsReal>()) ||
             (std::holds_alternative<Step::AsReal>(action) && step().as<Step::AsComplex>())) {
    head_ = step().inputs.front();
  } else {
    std::vector<StepId> inputs{head_};
    inputs.insert(inputs.end(), others.begin(), others.end());
    head_ = graph_->add({std::move(action), std::move(inputs), std::move(to), to_dtype, op_});
  }
}

void Chain::reshape(const Shape& to) {
  if (to != shape()) add_view(View::Reshape{}, to);
}

void Chain::permute(const std::vector<int>& axes) {
  if (!std::ranges::is_sorted(axes)) add_view(View::Permute{axes}, permuted(shape(), axes).to);
}

void Chain::broadcast(const Shape& to) {
  if (to == shape()) return;
  // Two in a row are one.
  if (const auto* view = step().as<View>(); view && std::holds_alternative<View::Broadcast>(view->action))
    head_ = step().inputs.front();
  add_view(View::Broadcast{}, to);
}

void Chain::cast(DType to) {
  if (to != dtype()) add(Step::Cast{}, shape(), to);
}

void Chain::resize(int axis, int64_t extent) {
  const Size present = shape()[axis];
  if (present.is_constant() && extent < present.constant()) {
    add_view(View::Stride{axis, 0, 1}, shape_with(axis, extent));
  } else if (present != extent) {
    add_view(View::Pad{.axis = axis}, shape_with(axis, extent));
  }
}

}  // namespace heddle
