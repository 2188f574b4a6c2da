#include "generator/lower/indexing.hpp"

#include "generator/lower/symbolic.hpp"

namespace heddle {
namespace {

/// Wraps a list of indices into `extent`, and lays it `along` an axis of `shape`.
StepId spread_indices(Chain indices, const Size& extent, const Shape& shape, int along) {
  const Symbolic wrapped = Symbolic::operand(0, spec::NumberKind::integer) % Symbolic::extent(0);
  indices.reshape({shape[along]});
  indices.add(wrapped.as_map(DType::float32, {{{0}, extent}}), indices.shape(), DType::int64);
  Shape placed(shape.size(), 1);
  placed[along] = shape[along];
  indices.reshape(placed);
  indices.broadcast(shape);
  return indices.head();
}

/// Of starts that have `count` for each window, those for one axis.
Chain starts_along(Axes starts, int k, int count) {
  starts.settle();
  Chain chain = starts.chain();
  if (count > 1) chain.add_view(View::Stride{1, k, 1}, chain.shape_with(1, 1));
  return chain;
}

void add_indexed(Chain& chain, int axis, int along, const Size& taken, const Chain& indices) {
  const Shape shape = chain.shape_with(axis, taken);
  const StepId spread = spread_indices(indices, chain.shape()[axis], shape, along);
  chain.add(Step::Take{axis, along, spread}, shape, chain.dtype(), {spread});
}

}  // namespace

void add_take(Axes& axes, const spec::Op& op, std::optional<Axes> indices, TablePool& tables) {
  const auto& [axis, listed] = std::get<spec::Take>(op.action);
  axes.settle();
  Chain chain = axes.chain();
  if (indices) {
    indices->settle();
    add_indexed(chain, axis, axis, element_count(indices->shape()), indices->chain());
  } else if (listed.size() == 1) {
    chain.add_view(View::Stride{axis, floor_mod(Size(listed.front()), chain.shape()[axis]), 1},
                   chain.shape_with(axis, 1));
  } else {
    const BufferArgument table{BufferArgument::Role::table, tables.add(std::as_bytes(std::span(listed)))};
    add_indexed(chain, axis, axis, std::ssize(listed),
                chain.from(dense_array("indices", {std::ssize(listed)}, DType::int64, table)));
  }
  chain.reshape(op.shape);
  axes = Axes(chain);
}

void add_windows(Axes& axes, const spec::Op& op, const Axes& starts) {
  const auto& [first, count] = std::get<spec::Windows>(op.action);
  axes.settle();
  Chain chain = axes.chain();
  Shape shape = chain.shape();
  shape.insert(shape.begin() + first, 1);
  chain.reshape(shape);
  chain.broadcast(chain.shape_with(first, op.shape[first]));
  for (int k = 0, axis = first + 1; k < count; ++k, ++axis)
    add_indexed(chain, axis, first, op.shape[axis], starts_along(starts, k, count));
  axes = Axes(chain);
}

void add_sum_at_starts(Axes& axes, const spec::Op& op, const Axes& starts) {
  const auto& sum = std::get<spec::OverlapAdd>(op.action);
  axes.settle();
  Chain chain = axes.chain();
  std::vector<StepId> spread;
  for (int k = 0; k < sum.count; ++k)
    spread.push_back(
        spread_indices(starts_along(starts, k, sum.count), op.shape[sum.axis + k], chain.shape(), sum.axis));
  chain.add(Step::Scatter{sum.axis, spread.front()}, op.shape, op.dtype, spread);
  axes = Axes(chain);
}

}  // namespace heddle
