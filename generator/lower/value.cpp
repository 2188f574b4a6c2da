#include "generator/lower/value.hpp"

#include <algorithm>
#include <cmath>

namespace heddle {
namespace {

/// Each may take a kernel.
constexpr size_t kMostPieces = 64;

void shift_axes(PlannedTransform& planned, int first, int change) {
  for (int& axis : planned.transform.axes) axis += axis >= first ? change : 0;
  for (Leg& leg : planned.legs) leg.axis += leg.axis >= first ? change : 0;
}

void add_pieces(const LoweredValue& value, int axis, const Size& start, std::vector<Piece>& pieces) {
  const size_t first = pieces.size();
  pieces.insert(pieces.end(), value.pieces.begin(), value.pieces.end());
  if (value.pieces.empty()) pieces.push_back({value.axes, std::vector<Size>(value.axes.shape().size())});
  for (Piece& piece : std::span(pieces).subspan(first)) piece.origin[axis] = piece.origin[axis] + start;
}

/// Whether most elements lie in pieces whose rows are long enough to be stored apart from each other.
bool has_long_rows(const std::vector<Piece>& pieces, const Array& array) {
  double in_long_rows = 0;
  for (const Piece& piece : pieces) {
    const Shape shape = piece.axes.shape();
    double row = HUGE_VAL;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != array.shape[axis])
        row = std::min(row, std::abs((shape[axis] * array.strides[axis]).typical()));
    }
    if (row * array.plane_bytes() >= kLineBytes) in_long_rows += element_count(shape).typical();
  }
  return 2 * in_long_rows >= element_count(array.shape).typical();
}

/// The same memory, with a last axis for the parts of its elements.
Array as_pairs(Array array) {
  for (Size& stride : array.strides) stride = stride * 2;
  array.offset = array.offset * 2;
  array.shape.emplace_back(2);
  array.strides.emplace_back(1);
  array.dtype = component_of(array.dtype);
  return array;
}

void add_sink(Graph& graph, Axes axes, Sink sink, bool follows_transform) {
  axes.settle();
  sink.step = axes.chain().head();
  // A tile need not bring the two parts of an element together only to store them.
  if (follows_transform && graph.steps[sink.step].as<Step::AsComplex>() && !sink.array.planar) {
    sink.step = graph.steps[sink.step].inputs.front();
    sink.array = as_pairs(std::move(sink.array));
  }
  graph.sinks.push_back(std::move(sink));
}

}  // namespace

void LoweredValue::insert(int axis) {
  axes.insert(axis);
  shift_axes(last_transform, axis, 1);
}

void LoweredValue::erase(int axis) {
  axes.erase(axis);
  if (std::ranges::count(last_transform.transform.axes, axis) > 0) last_transform = {};
  shift_axes(last_transform, axis, -1);
}

void LoweredValue::widen(size_t rank) {
  shift_axes(last_transform, 0, static_cast<int>(rank - axes.shape().size()));
  axes.widen(rank);
}

LoweredValue concatenate(std::vector<LoweredValue> values, int axis, Embedding embedding) {
  if (values.size() == 1) return values.front();
  const auto leader = std::ranges::find_if(values, &LoweredValue::follows_transform);
  LoweredValue joined = leader == values.end() ? values.front() : *leader;
  joined.pieces.clear();
  Step::Concatenate step{joined.axes.merge(axis)};
  for (const LoweredValue& value : values) {
    const Size start = step.ends.empty() ? 0 : step.ends.back();
    add_pieces(value, axis, start, joined.pieces);
    step.ends.push_back(start + value.axes.shape()[axis]);
  }
  if (joined.pieces.size() > kMostPieces) joined.pieces.clear();

  const Shape shape = joined.axes.chain().shape_with(step.axis, step.ends.back());
  std::vector<StepId> inputs;
  for (LoweredValue& value : values) {
    value.axes.arrange_like(joined.axes);
    const View::Pad pad{step.axis, inputs.empty() ? 0 : step.ends[inputs.size() - 1]};
    value.axes.chain().add_view(embedding == Embedding::shared ? View::Action(View::Broadcast{}) : pad,
                                shape);
    inputs.push_back(value.axes.chain().head());
  }
  Chain& chain = joined.axes.chain();
  chain = chain.from(inputs.front());
  chain.add(std::move(step), shape, chain.dtype(), {inputs.begin() + 1, inputs.end()});
  return joined;
}

void add_sinks(Graph& graph, const LoweredValue& value, const Sink& output) {
  if (value.pieces.empty() || !has_long_rows(value.pieces, output.array))
    return add_sink(graph, value.axes, output, value.follows_transform);
  for (const Piece& piece : value.pieces) {
    Sink sink = output;
    sink.array.shape = piece.axes.shape();
    for (size_t axis = 0; axis < piece.origin.size(); ++axis)
      sink.array.offset = sink.array.offset + sink.array.strides[axis] * piece.origin[axis];
    add_sink(graph, piece.axes, std::move(sink), value.follows_transform);
  }
}

}  // namespace heddle
