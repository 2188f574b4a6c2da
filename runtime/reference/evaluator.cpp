// Each op has two parts here: which elements of its arguments some of its results read, and what it makes of
// them.
#include "runtime/reference/evaluator.hpp"

#include <algorithm>

#include "generator/support/check.hpp"
#include "runtime/reference/formula.hpp"
#include "runtime/reference/reduce.hpp"
#include "runtime/reference/transform.hpp"
#include "runtime/reference/views.hpp"
#include "runtime/reference/windows.hpp"

namespace heddle::reference {
namespace {

using spec::ValueId;
using Kind = spec::Expression::Kind;

template <class Action>
concept IsTransform = std::same_as<Action, spec::Transform> || std::same_as<Action, spec::Cosine>;

template <class Action>
concept IsGather = std::same_as<Action, spec::Take> || std::same_as<Action, spec::Windows>;

/// The elements of one value that the outputs depend on.
struct Demand {
  Extents shape;
  Positions positions;  ///< Rising.
  std::vector<Estimate> elements;
  ValueId last_reader = 0;

  void add(const Positions& more) {
    const auto known = std::ssize(positions);
    std::ranges::remove_copy(more, std::back_inserter(positions), kNoSource);
    const auto middle = positions.begin() + known;
    if (!std::is_sorted(middle, positions.end())) std::sort(middle, positions.end());
    std::inplace_merge(positions.begin(), middle, positions.end());
    positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  }

  [[nodiscard]] const Estimate& at(int64_t position) const {
    if (positions.back() + 1 == std::ssize(positions)) return elements[position];
    return elements[std::lower_bound(positions.begin(), positions.end(), position) - positions.begin()];
  }
};

/// Takes the axis of a list out of a map's coordinates or extents. Returns its entry, or 0 if there is none.
int64_t take_stacked(const spec::Map& map, Extents& axes) {
  if (!map.axis) return 0;
  const int64_t entry = axes[*map.axis];
  axes.erase(axes.begin() + *map.axis);
  return entry;
}

class Evaluator {
 public:
  Evaluator(const spec::Pipeline& pipeline, const Inputs& inputs)
      : pipeline_(pipeline), inputs_(inputs), precision_(pipeline.precision) {
    ensure(inputs.operands.size() == pipeline.operands.size() &&
               inputs.scalars.size() == pipeline.scalars.size(),
           "the reference is given every operand and scalar");
    for (ValueId value = 0; value < pipeline.value_count(); ++value)
      demands_.push_back({evaluate(pipeline.shape_of(value), inputs.sizes)});
  }

  void demand(ValueId value, const Positions& positions, ValueId reader) {
    demands_[value].add(positions);
    demands_[value].last_reader = std::max(demands_[value].last_reader, reader);
  }

  /// Arrays need no demand, since any of their elements can be read at once.
  void compute_demands() {
    for (ValueId value = pipeline_.value_count(); !pipeline_.is_array(--value);) {
      if (is_given(value)) continue;
      const std::vector<ValueId>& arguments = pipeline_.op_of(value).arguments;
      for (size_t k = 0; k < arguments.size(); ++k) {
        if (!pipeline_.is_array(arguments[k])) demand(arguments[k], sources(value, k), value);
      }
    }
    for (ValueId value = pipeline_.array_count(); value < pipeline_.value_count(); ++value) {
      demands_[value].elements = compute(value);
      for (const ValueId argument : pipeline_.op_of(value).arguments) {
        if (demands_[argument].last_reader == value) demands_[argument] = {demands_[argument].shape};
      }
    }
  }

  [[nodiscard]] std::vector<Estimate> gather(ValueId value, const Positions& positions) const {
    std::vector<Estimate> elements;
    elements.reserve(positions.size());
    for (const int64_t position : positions) elements.push_back(element(value, position));
    return elements;
  }

 private:
  /// One element of a map's result, as its expression sees it.
  struct Point {
    const std::vector<ValueId>& arguments;
    const Extents& coordinates;
    const Extents& shape;
  };

  [[nodiscard]] bool is_given(ValueId value) const {
    return inputs_.mixed && mixes_elements(pipeline_.op_of(value));
  }

  [[nodiscard]] Estimate element(ValueId value, int64_t position) const {
    if (!pipeline_.is_array(value)) return demands_[value].at(position);
    return Estimate::exactly(pipeline_.dtype_of(value), inputs_.array(value)(position));
  }

  /// They say what else is needed, so they are worked out apart.
  [[nodiscard]] Indices indices_for(const spec::Op& op) const {
    return [&](const Positions& positions) {
      std::vector<std::optional<int64_t>> indices;
      for (const Estimate& index : evaluate_value(pipeline_, inputs_, op.arguments.back(), positions)) {
        const auto wrapped = static_cast<int64_t>(static_cast<__int128_t>(index.value.real()));
        indices.push_back(index.radius == 0 ? std::optional(wrapped) : std::nullopt);
      }
      return indices;
    };
  }

  /// The positions in the argument `k` of an op that the demand on its result reads.
  [[nodiscard]] Positions sources(ValueId value, size_t k) const {
    const spec::Op& op = pipeline_.op_of(value);
    const Extents& before = demands_[op.arguments[k]].shape;
    const Extents& after = demands_[value].shape;
    const Positions& positions = demands_[value].positions;
    Positions found;
    Extents at;
    std::visit(
        Overloaded{
            [&](const spec::AsReal&) {
              for (const int64_t position : positions) found.push_back(position / 2);
            },
            [&](const spec::AsComplex&) {
              for (const int64_t position : positions)
                found.insert(found.end(), {2 * position, 2 * position + 1});
            },
            [&](const spec::Cast&) { found = positions; },
            [&](const spec::Map& map) {
              for (const int64_t position : positions) {
                unravel(position, after, at);
                take_stacked(map, at);
                found.push_back(broadcast_source(before, at));
              }
            },
            [&](const IsTransform auto&) { found = transform_sources(passes_of(op, before), positions); },
            [&](const spec::Reduce& reduce) { found = Terms(reduce, inputs_.sizes).sources(positions); },
            [&](const IsGather auto&) {
              if (k == 0) found = taken_sources(op, before, after, positions, indices_for(op));
            },
            [&](const spec::OverlapAdd& sum) {
              if (k > 0 || positions.empty()) return;
              const Overlaps overlaps(sum, before, after, indices_for(op));
              for (const int64_t position : positions)
                std::ranges::copy(overlaps.terms_of(position), std::back_inserter(found));
            },
            [&](const spec::Concatenate& join) {
              int64_t start = 0;
              for (size_t i = 0; i < k; ++i) start += demands_[op.arguments[i]].shape[join.axis];
              found = part_sources(join.axis, start, before, after, positions);
            },
            [&](const auto&) { found = view_sources(op, before, inputs_.sizes, positions); }},
        op.action);
    return found;
  }

  [[nodiscard]] std::vector<Estimate> compute(ValueId value) const {
    const spec::Op& op = pipeline_.op_of(value);
    const ValueId first = op.arguments.front();
    const Positions& positions = demands_[value].positions;
    if (positions.empty()) return {};
    if (is_given(value)) return inputs_.mixed(value, positions);
    return std::visit(
        Overloaded{[&](const spec::AsReal&) { return as_real(gather(first, sources(value, 0)), positions); },
                   [&](const spec::AsComplex&) { return as_complex(op, gather(first, sources(value, 0))); },
                   [&](const spec::Cast&) { return cast_all(gather(first, positions), op.dtype); },
                   [&](const spec::Map& map) { return mapped(op, map, demands_[value]); },
                   [&](const IsTransform auto&) {
                     const Supplier before = [&](const Positions& needed) { return gather(first, needed); };
                     return transformed(passes_of(op, demands_[first].shape), before, precision_, positions);
                   },
                   [&](const spec::Reduce& reduce) { return reduce_all(op, reduce, positions); },
                   [&](const spec::OverlapAdd& sum) { return overlapped(value, sum); },
                   [&](const auto&) { return moved(value); }},
        op.action);
  }

  /// For an op that only moves whole elements. Those with a source in no argument are a pad's constant, or
  /// have an index that is in doubt.
  [[nodiscard]] std::vector<Estimate> moved(ValueId value) const {
    const spec::Op& op = pipeline_.op_of(value);
    const auto* pad = std::get_if<spec::Pad>(&op.action);
    std::vector<Estimate> elements(
        demands_[value].positions.size(),
        pad != nullptr ? Estimate::exactly(op.dtype, {pad->value_bits, 0}) : Estimate::around(0, HUGE_VALL));
    for (size_t k = 0; k < op.arguments.size(); ++k) {
      const Positions found = sources(value, k);
      for (size_t i = 0; i < found.size(); ++i) {
        if (found[i] != kNoSource) elements[i] = element(op.arguments[k], found[i]);
      }
    }
    return elements;
  }

  [[nodiscard]] std::vector<Estimate> reduce_all(const spec::Op& op, const spec::Reduce& reduce,
                                                 const Positions& positions) const {
    const Terms terms(reduce, inputs_.sizes);
    const Positions numbers = all_positions({terms.count()});
    std::vector<Estimate> elements;
    for (const int64_t position : positions) {
      const std::vector<Estimate> own = gather(op.arguments.front(), terms.sources({position}, numbers));
      elements.push_back(reduced(reduce, op.dtype, own, numbers, precision_));
    }
    return elements;
  }

  [[nodiscard]] std::vector<Estimate> overlapped(ValueId value, const spec::OverlapAdd& sum) const {
    const spec::Op& op = pipeline_.op_of(value);
    const ValueId first = op.arguments.front();
    const Overlaps overlaps(sum, demands_[first].shape, demands_[value].shape, indices_for(op));
    std::vector<Estimate> elements;
    for (const int64_t position : demands_[value].positions) {
      elements.push_back(reduced({}, op.dtype, gather(first, overlaps.terms_of(position)), {}, precision_));
      if (!overlaps.is_certain()) elements.back().radius = HUGE_VAL;
    }
    return elements;
  }

  static std::vector<Estimate> as_real(std::vector<Estimate> elements, const Positions& positions) {
    for (size_t i = 0; i < elements.size(); ++i)
      elements[i] = part_of(elements[i], static_cast<int>(positions[i] % 2));
    return elements;
  }

  [[nodiscard]] std::vector<Estimate> as_complex(const spec::Op& op, std::vector<Estimate> parts) const {
    if (const DType wanted = component_of(op.dtype); wanted != pipeline_.dtype_of(op.arguments.front()))
      parts = cast_all(std::move(parts), wanted);
    std::vector<Estimate> elements;
    for (size_t i = 0; i < parts.size(); i += 2) elements.push_back(joined(parts[i], parts[i + 1]));
    return elements;
  }

  static std::vector<Estimate> cast_all(std::vector<Estimate> elements, DType dtype) {
    for (Estimate& element : elements) element = cast(element, dtype);
    return elements;
  }

  [[nodiscard]] std::vector<Estimate> mapped(const spec::Op& op, const spec::Map& map,
                                             const Demand& result) const {
    std::vector<Formula> formulas;
    for (const spec::Expression& expression : map.expressions) formulas.emplace_back(expression, precision_);
    Extents shape = result.shape;
    take_stacked(map, shape);
    Extents coordinates;
    const Point point{op.arguments, coordinates, shape};
    std::vector<Estimate> elements;
    elements.reserve(result.positions.size());
    for (const int64_t position : result.positions) {
      unravel(position, result.shape, coordinates);
      const int64_t entry = take_stacked(map, coordinates);
      const Estimate own =
          formulas[entry].evaluate([&](const spec::Expression& leaf) { return leaf_of(leaf, point); });
      const bool is_promoted =
          map.expressions[entry].number_kind == spec::NumberKind::integer && !is_integer(op.dtype);
      elements.push_back(is_promoted ? precision_.converted(own) : own);
    }
    return elements;
  }

  [[nodiscard]] Estimate leaf_of(const spec::Expression& node, const Point& point) const {
    switch (node.kind) {
      case Kind::current:
      case Kind::operand: {
        const ValueId argument = point.arguments[node.index];
        return element(argument, broadcast_source(demands_[argument].shape, point.coordinates));
      }
      case Kind::coordinate: return {static_cast<Real>(point.coordinates[node.index])};
      case Kind::extent: return {static_cast<Real>(point.shape[node.index])};
      case Kind::scalar: return {round_to(pipeline_.scalars[node.index].dtype, inputs_.scalars[node.index])};
      default: break;
    }
    if (node.number_kind == spec::NumberKind::integer) return {static_cast<Real>(node.integer)};
    return {node.number_kind == spec::NumberKind::real ? Complex(node.number) : Complex(0, node.number)};
  }

  const spec::Pipeline& pipeline_;
  const Inputs& inputs_;
  Precision precision_;
  std::vector<Demand> demands_;  ///< By value.
};

}  // namespace

std::vector<std::vector<Estimate>> evaluate_outputs(const spec::Pipeline& pipeline, const Inputs& inputs,
                                                    const std::vector<Positions>& positions) {
  Evaluator evaluator(pipeline, inputs);
  for (size_t k = 0; k < positions.size(); ++k)
    evaluator.demand(pipeline.outputs[k].value, positions[k], pipeline.value_count());
  evaluator.compute_demands();
  std::vector<std::vector<Estimate>> elements;
  for (size_t k = 0; k < positions.size(); ++k)
    elements.push_back(evaluator.gather(pipeline.outputs[k].value, positions[k]));
  return elements;
}

std::vector<Estimate> evaluate_value(const spec::Pipeline& pipeline, const Inputs& inputs, ValueId value,
                                     const Positions& positions) {
  Evaluator evaluator(pipeline, inputs);
  evaluator.demand(value, positions, pipeline.value_count());
  evaluator.compute_demands();
  return evaluator.gather(value, positions);
}

}  // namespace heddle::reference
