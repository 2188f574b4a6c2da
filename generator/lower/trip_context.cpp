#include "generator/lower/trip_context.hpp"

#include <cmath>

#include "generator/lower/fourier.hpp"
#include "generator/lower/views.hpp"

namespace heddle {
namespace {

using spec::ValueId;

constexpr int64_t kMostComponents = 8;

template <class Action>
const Action* made_by(const spec::Pipeline& pipeline, ValueId value) {
  return pipeline.is_array(value) ? nullptr : std::get_if<Action>(&pipeline.op_of(value).action);
}

/// Whether the value is a map of several arrays that are nearly as large, perhaps through views.
bool has_partner(const spec::Pipeline& pipeline, ValueId value) {
  while (!pipeline.is_array(value) && keeps_to_axes(pipeline.op_of(value)))
    value = pipeline.op_of(value).arguments.front();
  const auto is_large_array = [&](ValueId read) {
    return pipeline.is_array(read) && !is_much_smaller(pipeline.shape_of(read), pipeline.shape_of(value));
  };
  return made_by<spec::Map>(pipeline, value) &&
         std::ranges::count_if(pipeline.op_of(value).arguments, is_large_array) > 1;
}

/// The axis along which the neighbours in memory lie, of the array that the value is made from by ops that
/// keep its axes.
std::optional<int> nearest_axis(const spec::Pipeline& pipeline, ValueId value) {
  if (pipeline.is_array(value)) {
    const spec::Array& array = pipeline.array(value);
    std::optional<int> nearest;
    const auto distance = [&](int axis) { return std::abs(array.strides[axis].typical()); };
    for (int axis = 0; axis < std::ssize(array.shape); ++axis) {
      if (array.shape[axis] != 1 && distance(axis) != 0 && (!nearest || distance(axis) <= distance(*nearest)))
        nearest = axis;
    }
    return nearest;
  }
  const spec::Op& op = pipeline.op_of(value);
  const ValueId first = op.arguments.front();
  const auto* transpose = made_by<spec::Transpose>(pipeline, value);
  const bool stays_in_order = keeps_to_axes(op) || made_by<spec::Pad>(pipeline, value) ||
                              made_by<spec::Cast>(pipeline, value) ||
                              (made_by<spec::Map>(pipeline, value) && pipeline.shape_of(first) == op.shape);
  const std::optional<int> before =
      transpose || stays_in_order ? nearest_axis(pipeline, first) : std::nullopt;
  if (!before || !transpose) return before;
  return static_cast<int>(std::ranges::find(transpose->axes, *before) - transpose->axes.begin());
}

/// Whether an output that is too large for the workspace comes no earlier than the value, and overwrites its
/// source.
bool must_work_in_place(const spec::Pipeline& pipeline, ValueId value) {
  ValueId source = value;
  while (!pipeline.is_array(source)) source = pipeline.op_of(source).arguments.front();
  return std::ranges::any_of(pipeline.outputs, [&](const spec::Output& output) {
    return output.overwrites == source && output.value >= value &&
           element_count(output.shape).typical() * bytes_of(output.dtype) >
               static_cast<double>(pipeline.workspace_limit);
  });
}

}  // namespace

TripContext trip_context_of(const spec::Pipeline& pipeline, const std::vector<std::vector<ValueId>>& readers,
                            ValueId spectrum) {
  const spec::Op& op = pipeline.op_of(spectrum);
  const Shape& given = pipeline.shape_of(op.arguments.front());
  TripContext context{.has_partner = has_partner(pipeline, op.arguments.front())};
  if (const std::optional<int> nearest = nearest_axis(pipeline, op.arguments.front());
      nearest && element_count(Shape(given.begin() + *nearest + 1, given.end())) != 1 &&
      given[*nearest].typical() * bytes_of(op.dtype) >= kNarrowBytes)
    context.source_axis = nearest;

  std::vector<bool> is_mapped(readers.size());
  std::vector<bool> has_returned(readers.size());
  is_mapped[spectrum] = true;
  int64_t reduced = 1;
  for (ValueId value = spectrum + 1; value < pipeline.value_count(); ++value) {
    const spec::Op& later = pipeline.op_of(value);
    const bool maps = std::holds_alternative<spec::Map>(later.action);
    if (std::ranges::any_of(later.arguments, [&](ValueId read) { return has_returned[read]; })) {
      has_returned[value] = maps;
      context.reduces = context.reduces || std::holds_alternative<spec::Reduce>(later.action);
    }
    if (std::ranges::none_of(later.arguments, [&](ValueId read) { return is_mapped[read]; })) continue;
    is_mapped[value] = maps;
    // Broadcasting adds its axes in front.
    const Shape& shape = pipeline.shape_of(later.arguments.front());
    auto widened = std::get<spec::Transform>(op.action);
    for (int& axis : widened.axes) axis += static_cast<int>(shape.size() - op.shape.size());
    if (const auto* inverse = made_by<spec::Transform>(pipeline, value); inverse && undoes(*inverse, widened))
      context.returns = has_returned[value] = true;
    if (const auto* pick = made_by<spec::Pick>(pipeline, value);
        pick && !readers[value].empty() && std::ranges::count(widened.axes, pick->axis) == 0)
      context.components = std::max(context.components, shape[pick->axis].constant());
    if (const auto* reduce = made_by<spec::Reduce>(pipeline, value);
        reduce && reduce->split == shape && reduce->axes.size() == 1 &&
        std::ranges::count(widened.axes, reduce->axes.front()) == 0 &&
        shape[reduce->axes.front()].is_constant() &&
        shape[reduce->axes.front()].constant() <= kMostComponents)
      reduced = std::max(reduced, shape[reduce->axes.front()].constant());
  }
  // The way back needs all that such a reduction combines on one tile.
  if (context.returns) context.components = std::max(context.components, reduced);
  // The inverse transform takes the digits back in the order in which they were left.
  context.is_in_place = !context.returns && must_work_in_place(pipeline, spectrum);
  return context;
}

}  // namespace heddle
