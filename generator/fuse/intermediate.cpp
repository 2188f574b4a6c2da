#include "generator/fuse/intermediate.hpp"

#include <algorithm>

namespace heddle {
namespace {

/// Of each element, for a product's loads to matter more than the factor's store.
constexpr double kLeastRepeats = 16;
/// The kernel that stores the factor needs room for a sector's worth of such rows.
constexpr double kLongestTransposedRowBytes = 8 << 10;
constexpr double kFewestTransposedRows = 128;

/// Null unless the step is broadcast for a map, whose results are only reduced.
const Step* product_of(Steps steps, const std::vector<std::vector<StepId>>& readers, StepId factor) {
  std::vector<StepId> path{factor};
  while (path.size() < 4 && readers[path.back()].size() == 1) path.push_back(readers[path.back()].front());
  if (path.size() < 4 || !view_in<View::Broadcast>(steps[path[1]]) || !steps[path[2]].as<Step::Map>() ||
      !steps[path[3]].as<Step::Reduce>() || !is_anchor(steps[path[3]]) ||
      steps[path[1]].elements() < kLeastRepeats * steps[factor].elements())
    return nullptr;
  return &steps[path[3]];
}

}  // namespace

Array intermediate(const Step& step, int number) {
  Array array = dense_array("workspace", step.shape, step.dtype, {BufferArgument::Role::workspace, number});
  // Each part lies apart, so that the results are dense however few parts there turn out to be.
  if (const auto* partial = reduction_in(Step::Reduce::Role::partial, step)) {
    Shape one = step.shape;
    one[partial->axes.front()] = 1;
    array.strides = dense_strides(one);
    array.strides[partial->axes.front()] = element_count(one);
  }
  return array;
}

Array intermediate(const Graph& graph, const std::vector<std::vector<StepId>>& readers, StepId step) {
  Array array = intermediate(graph.steps[step], static_cast<int>(step) + 1);
  const Step* product = product_of(graph.steps, readers, step);
  if (product == nullptr || !array.is_dense()) return array;
  const auto is_reduced = [&](size_t axis) {
    return std::ranges::count(product->as<Step::Reduce>()->axes,
                              axis + product->shape.size() - array.shape.size()) > 0;
  };
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (array.shape[axis] != 1) axes.push_back(axis);
  }
  if (axes.size() < 2) return array;
  const size_t terms = axes.back();
  const size_t results = axes.end()[-2];
  const int bytes = bytes_of(array.dtype);
  if (!is_reduced(terms) || is_reduced(results) ||
      array.shape[terms].typical() * bytes > kLongestTransposedRowBytes ||
      array.shape[results].typical() < kFewestTransposedRows)
    return array;
  Shape padded = array.shape;
  padded[results] = ceil_div(padded[results], kLineBytes / bytes) * (kLineBytes / bytes);
  std::swap(padded[terms], padded[results]);
  array.strides = dense_strides(padded);
  std::swap(array.strides[terms], array.strides[results]);
  array.gaps = element_count(padded) - element_count(array.shape);
  return array;
}

}  // namespace heddle
