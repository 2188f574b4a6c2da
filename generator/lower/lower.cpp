#include "generator/lower/lower.hpp"

#include <algorithm>
#include <map>

#include "generator/lower/cosine.hpp"
#include "generator/lower/indexing.hpp"
#include "generator/lower/maps.hpp"
#include "generator/lower/overlap_add.hpp"
#include "generator/lower/pruning.hpp"
#include "generator/lower/real_data.hpp"
#include "generator/lower/reduce.hpp"
#include "generator/lower/symbolic.hpp"
#include "generator/lower/trip_context.hpp"
#include "generator/lower/views.hpp"
#include "generator/spec/graph.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

using spec::ValueId;

/// Up to so many pieces cost little to choose among for each element.
constexpr size_t kFewPieces = 4;

BufferArgument buffer_of_value(ValueId array) {
  if (array == spec::kInput) return {BufferArgument::Role::input};
  return {BufferArgument::Role::operand, array - 1};
}

/// Nothing is known of a user's pointers but that they are aligned to an element.
Array user_array(const spec::Array& array, const BufferArgument& buffer) {
  Array bound{array, buffer};
  bound.alignment = bound.plane_bytes();
  return bound;
}

bool every_axis(int /*axis*/) { return true; }

class PipelineLowerer {
 public:
  PipelineLowerer(const spec::Pipeline& pipeline, const Lowering& lowering)
      : pipeline_(pipeline), lowering_(lowering), readers_(spec::readers_of(pipeline)) {}

  Graph lower() {
    for (ValueId array = 0; array < pipeline_.array_count(); ++array) {
      const StepId source = graph_.add_source(user_array(pipeline_.array(array), buffer_of_value(array)));
      values_.emplace(array, LoweredValue{Axes(Chain(graph_, source))});
    }
    for (at_ = pipeline_.array_count(); at_ < pipeline_.value_count(); ++at_) {
      if (!values_.contains(at_)) values_.emplace(at_, lower_op());
    }
    for (int number = 0; number < std::ssize(pipeline_.outputs); ++number) {
      const spec::Output& output = pipeline_.outputs[number];
      if (element_count(output.shape) == 0) continue;
      Sink sink{0, user_array(output, {BufferArgument::Role::output, number})};
      if (output.overwrites) sink.overwrites = buffer_of_value(*output.overwrites);
      add_sinks(graph_, values_.at(output.value), sink);
    }
    return prune(graph_);
  }

 private:
  [[nodiscard]] const spec::Op& op() const { return pipeline_.op_of(at_); }

  /// For the op at hand to add its steps to.
  [[nodiscard]] LoweredValue argument(size_t position) const {
    LoweredValue value = values_.at(op().arguments[position]);
    value.axes.chain().begin_op(at_ - pipeline_.array_count());
    for (Piece& piece : value.pieces) piece.axes.chain().begin_op(at_ - pipeline_.array_count());
    return value;
  }

  /// The same for an op that leaves no piece as it was.
  [[nodiscard]] LoweredValue whole_argument(size_t position) const {
    LoweredValue value = argument(position);
    value.pieces.clear();
    return value;
  }

  LoweredValue lower_op() {
    if (element_count(op().shape) == 0) {
      Chain empty = argument(0).axes.chain();
      empty.add(Step::Cast{}, op().shape, op().dtype);
      return {Axes(empty)};
    }
    return std::visit([&](const auto& action) { return lower_op(action); }, op().action);
  }

  LoweredValue lower_op(const ViewOp auto& /*view*/) { return lower_view(); }

  LoweredValue lower_view() {
    LoweredValue value = whole_argument(0);
    add_view_op(value, op(), every_axis);
    return value;
  }

  LoweredValue lower_op(const spec::Reduce& /*reduce*/) {
    LoweredValue value = whole_argument(0);
    add_reduction(value, op(), pipeline_.precision);
    return value;
  }

  LoweredValue lower_op(const spec::Take& /*take*/) {
    Axes axes = argument(0).axes;
    add_take(axes, op(), op().arguments.size() > 1 ? std::optional(argument(1).axes) : std::nullopt,
             lowering_.tables);
    return {axes};
  }

  LoweredValue lower_op(const spec::Windows& /*windows*/) {
    Axes axes = argument(0).axes;
    add_windows(axes, op(), argument(1).axes);
    return {axes};
  }

  LoweredValue lower_op(const spec::OverlapAdd& sum) {
    Axes axes = argument(0).axes;
    if (element_count(axes.shape()) == 0) return {Axes(axes.chain().filled(op().shape, op().dtype))};
    wrap_to_signed(axes.chain());
    axes.chain().cast(op().dtype);
    sum.hop ? add_sum_by_hop(axes, op(), lowering_.target) : add_sum_at_starts(axes, op(), argument(1).axes);
    return {axes};
  }

  LoweredValue lower_op(const spec::Cast& /*cast*/) {
    LoweredValue value = argument(0);
    value.axes.chain().cast(op().dtype);
    for (Piece& piece : value.pieces) piece.axes.chain().cast(op().dtype);
    return value;
  }

  LoweredValue lower_op(const spec::Concatenate& joining) {
    std::vector<LoweredValue> values;
    for (size_t position = 0; position < op().arguments.size(); ++position) {
      if (pipeline_.shape_of(op().arguments[position])[joining.axis] != 0)
        values.push_back(argument(position));
    }
    LoweredValue joined = concatenate(std::move(values), joining.axis, Embedding::guarded);
    if (!joined.follows_transform && joined.pieces.size() <= kFewPieces) joined.pieces.clear();
    return joined;
  }

  /// A pad that the last transform's tile has no room for is written apart from what it surrounds.
  LoweredValue lower_op(const spec::Pad& pad) {
    LoweredValue padded = lower_view();
    const LoweredValue inner = argument(0);
    if (pad.mode != spec::PadMode::constant || !inner.follows_transform ||
        element_count(inner.axes.shape()) == 0 || (inner.pieces.empty() && fits_last_tile(inner, pad.axis)))
      return padded;
    const auto margin = [&](const Size& extent) {
      Shape shape = op().shape;
      shape[pad.axis] = extent;
      return LoweredValue{Axes(inner.axes.chain().filled(shape, op().dtype, pad.value_bits))};
    };
    const Size after = op().shape[pad.axis] - inner.axes.shape()[pad.axis] - pad.before;
    std::vector<LoweredValue> parts{inner};
    if (pad.before != 0) parts.insert(parts.begin(), margin(pad.before));
    if (after != 0) parts.push_back(margin(after));
    padded.pieces = concatenate(std::move(parts), pad.axis, Embedding::guarded).pieces;
    return padded;
  }

  [[nodiscard]] bool fits_last_tile(const LoweredValue& value, int padded_axis) const {
    const auto& [transform, legs] = value.last_transform;
    const Shape shape = value.axes.shape();
    if (std::ranges::count(transform.axes, padded_axis) == 0 ||
        std::ranges::max(transform.axes) >= std::ssize(shape) ||
        std::ranges::count(legs, Step::Transform::Trip::begins, &Leg::trip) > 0 ||
        op().shape[padded_axis].typical() > 2 * shape[padded_axis].typical())
      return false;
    Shape plane;
    for (const int axis : transform.axes) plane.push_back(op().shape[axis]);
    return lowering_.target.fits_block(plane, complex_of(pipeline_.precision));
  }

  LoweredValue lower_op(const spec::Map& map) {
    Shape shape = op().shape;
    if (map.axis) shape.erase(shape.begin() + *map.axis);
    const std::vector<int> readings = spec::readings_of(op());

    LoweredValue leader = whole_argument(leading_argument(readings, shape));
    leader.widen(shape.size());
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      // An extent of 1 may have been left as several digits, and only one can be stretched.
      if (leader.axes.digits(axis).size() > 1 && leader.axes.shape()[axis] != shape[axis])
        leader.axes.merge(axis);
    }
    MapScope scope{pipeline_, leader.axes, std::vector<StepId>(readings.size()), hoisted_};
    Shape stretched = leader.axes.chain().shape();
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (leader.axes.digits(axis).size() == 1) stretched[leader.axes.digits(axis).front()] = shape[axis];
    }
    scope.result.chain().broadcast(stretched);
    for (size_t position = 0; position < readings.size(); ++position) {
      if (readings[position] == 0) continue;
      Axes axes = argument(position).axes;
      axes.widen(shape.size());
      axes.arrange_like(scope.result);
      scope.arguments[position] = axes.chain().head();
    }

    std::vector<LoweredValue> results(map.expressions.size(), leader);
    for (size_t i = 0; i < results.size(); ++i) {
      results[i].axes = add_map(map.expressions[i], scope);
      results[i].axes.chain().cast(op().dtype);
      if (map.axis) results[i].insert(*map.axis);
    }
    const bool shares = results.size() <= kFewPieces || std::ranges::max(readings) > 1;
    return concatenate(std::move(results), map.axis.value_or(0),
                       shares ? Embedding::shared : Embedding::guarded);
  }

  /// The argument whose order the others take: the largest, unless a transform gave one that is not far
  /// smaller, since an inverse transform may want that order.
  [[nodiscard]] size_t leading_argument(const std::vector<int>& readings, const Shape& shape) const {
    const auto weight = [&](size_t position) {
      const ValueId value = op().arguments[position];
      const double elements = element_count(pipeline_.shape_of(value)).typical();
      const bool is_spectrum =
          values_.at(value).follows_transform && !is_much_smaller(pipeline_.shape_of(value), shape);
      return std::tuple(readings[position] > 0, is_spectrum, elements);
    };
    size_t leader = 0;
    for (size_t position = 1; position < readings.size(); ++position) {
      if (weight(position) > weight(leader)) leader = position;
    }
    return leader;
  }

  LoweredValue lower_op(const spec::Cosine& cosine) {
    LoweredValue value{argument(0).axes, true};
    add_cosine(value.axes, cosine, pipeline_, lowering_, hoisted_);
    return value;
  }

  void conjugate(Axes& axes) {
    if (!is_complex(axes.chain().dtype())) return;
    axes = add_map(conj(Symbolic::operand(0, spec::NumberKind::complex)),
                   {pipeline_, axes, {axes.chain().head()}, hoisted_});
  }

  LoweredValue lower_op(const spec::Transform& transform) {
    LoweredValue value = whole_argument(0);
    value.follows_transform = true;
    if (transform.conjugates && transform.inverse) conjugate(value.axes);
    cut_digits_ahead(value.axes, op(), ops_after(at_));
    Fourier fourier(value.axes, pipeline_.precision, lowering_);
    const std::vector<ValueId> views = views_after(at_);
    std::vector<const spec::Op*> view_ops;
    for (const ValueId view : views) view_ops.push_back(&pipeline_.op_of(view));
    if (const auto cropped = lone_axis_for_crop(op(), view_ops, pipeline_.precision, lowering_.target)) {
      // Views along one axis commute with transforms along the others.
      const int first = cropped->alone.axes.front();
      fourier.add(cropped->alone, 1, {}, value.last_transform);
      for (const spec::Op* view : view_ops)
        add_view_op(value, *view, [&](int axis) { return axis == first; });
      value.last_transform = fourier.add(cropped->others, scale_of(transform));
      if (transform.real) fourier.make_end_bins_real(transform);
      for (const spec::Op* view : view_ops)
        add_view_op(value, *view, [&](int axis) { return axis != first; });
      // Only the last of these values has any other reader.
      for (const ValueId view : views) values_.emplace(view, value);
    } else if (const auto padded =
                   lone_axis_for_pad(transform, value.axes.shape(), pipeline_.precision, lowering_.target)) {
      fourier.add(padded->others, scale_of(transform), {}, value.last_transform);
      value.last_transform = fourier.add(padded->alone, 1);
    } else {
      value.last_transform = fourier.add(transform, scale_of(transform),
                                         trip_context_of(pipeline_, readers_, at_), value.last_transform);
      if (transform.conjugates && !transform.inverse) conjugate(value.axes);
    }
    return value;
  }

  /// For as long as each is the only reader of the one before.
  [[nodiscard]] std::vector<const spec::Op*> ops_after(ValueId value) const {
    std::vector<const spec::Op*> ops;
    for (; readers_[value].size() == 1; value = readers_[value].front())
      ops.push_back(&pipeline_.op_of(readers_[value].front()));
    return ops;
  }

  /// The ops that keep to their axes, for as long as each is the only use of the value before it.
  [[nodiscard]] std::vector<ValueId> views_after(ValueId value) const {
    std::vector<ValueId> views;
    while (readers_[value].size() == 1 && keeps_to_axes(pipeline_.op_of(readers_[value].front())) &&
           std::ranges::count(pipeline_.outputs, value, &spec::Output::value) == 0) {
      value = readers_[value].front();
      views.push_back(value);
    }
    return views;
  }

  const spec::Pipeline& pipeline_;
  const Lowering& lowering_;
  std::vector<std::vector<ValueId>> readers_;
  Graph graph_;
  std::map<ValueId, LoweredValue> values_;
  ValueId at_ = 0;  ///< The result of the op at hand.
  int hoisted_ = 0;
};

}  // namespace

Graph lower(const spec::Pipeline& pipeline, const Lowering& lowering) {
  const std::optional<HalvedPipeline> halved = halve_transforms(pipeline, lowering.target);
  if (!halved) return PipelineLowerer(pipeline, lowering).lower();
  Graph graph = PipelineLowerer(halved->pipeline, lowering).lower();
  for (Step& step : graph.steps) {
    if (step.op != Step::kNoOp) step.op = halved->origins[step.op];
    if (auto* map = std::get_if<Step::Map>(&step.action)) map->scalars = pipeline.scalars;
  }
  return graph;
}

}  // namespace heddle
