#include "generator/lower/maps.hpp"

#include <algorithm>

namespace heddle {
namespace {

using ExpressionKind = spec::Expression::Kind;

/// A phase keeps more digits than a step's result would, so it stays with its function.
bool may_take_phase(const spec::Expression& node) {
  using enum spec::Expression::Kind;
  return node.kind == cis || node.kind == sin || node.kind == cos || node.kind == exp;
}

/// Whether it takes every integer argument as a real.
bool converts_to_float(const spec::Expression& node) {
  return node.number_kind != spec::NumberKind::integer && node.kind != ExpressionKind::where;
}

class MapLowerer {
 public:
  explicit MapLowerer(MapScope scope) : scope_(std::move(scope)), shape_(scope_.result.chain().shape()) {
    for (int axis = 0; axis < std::ssize(scope_.result.shape()); ++axis)
      axes_.push_back(scope_.result.spec_axis(axis));
  }

  Axes lower(const spec::Expression& expression) {
    const auto visit = [&](const spec::Expression& node, std::vector<Subtree> below) {
      if (!may_take_phase(node)) return join(node, std::move(below), true);
      return spec::fold<Subtree>(node, [&](const spec::Expression& inner, std::vector<Subtree> arguments) {
        return join(inner, std::move(arguments), false);
      });
    };
    auto whole = spec::fold<Subtree>(expression, visit, may_take_phase);
    if (!claim_step(whole, shape_)) whole.shape = shape_;
    scope_.result.chain() = add_step(std::move(whole));
    scope_.result.chain().broadcast(shape_);
    return scope_.result;
  }

 private:
  struct Subtree {
    spec::Expression expression;  ///< Its operands are positions in the scope's arguments.
    Shape shape;                  ///< With 1 for each axis that it does not vary along.
    double instructions = 0;
    bool narrows = false;  ///< It makes real values of complex ones, which halves what may have to be stored.
  };

  [[nodiscard]] Chain argument(size_t position) const {
    return scope_.result.chain().from(scope_.arguments[position]);
  }

  static bool is_integer(const Subtree& part) {
    return part.expression.number_kind == spec::NumberKind::integer;
  }

  /// A mask that weighs floats then takes half the bytes in a table, and needs no conversion.
  static Subtree as_real(Subtree part) {
    spec::Expression product{ExpressionKind::multiply, spec::NumberKind::real};
    product.arguments.push_back(std::move(part.expression));
    product.arguments.push_back(
        {.kind = ExpressionKind::literal, .number_kind = spec::NumberKind::real, .number = 1});
    part.expression = std::move(product);
    return part;
  }

  /// Whether a part of something of that shape would save work as a smaller step of its own.
  static bool is_worth_a_step(const Subtree& part, const Shape& shape) {
    constexpr double kManyRepeats = 16;
    const bool saves_bytes =
        part.narrows && element_count(shape).typical() >= kManyRepeats * element_count(part.shape).typical();
    return part.shape != shape && element_count(part.shape) != 1 &&
           (part.instructions >= kLeastHoistedInstructions || saves_bytes);
  }

  bool claim_step(const Subtree& part, const Shape& shape) {
    return !is_integer(part) && is_worth_a_step(part, shape) && ++scope_.hoisted <= kMostHoisted;
  }

  Subtree join(const spec::Expression& node, std::vector<Subtree> below, bool may_hoist) {
    Subtree tree{{node.kind, node.number_kind, {}, node.integer, node.number, node.index},
                 Shape(shape_.size(), 1),
                 own_instructions(node)};
    if (const std::optional<size_t> position = argument_of(node)) {
      tree.expression.kind = ExpressionKind::operand;
      tree.expression.index = static_cast<int>(*position);
      tree.shape = argument(*position).shape();
    }
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const bool varies =
          node.kind == ExpressionKind::coordinate
              ? axes_[node.index].weights[axis] != 0
              : std::ranges::any_of(below, [&](const Subtree& part) { return part.shape[axis] != 1; });
      if (varies) tree.shape[axis] = shape_[axis];
    }
    for (Subtree& part : below) {
      if (may_hoist && converts_to_float(node) && is_integer(part) && is_worth_a_step(part, tree.shape))
        part = as_real(std::move(part));
      if (may_hoist && claim_step(part, tree.shape)) part = hoist(std::move(part));
      tree.instructions += part.instructions;
      tree.narrows =
          node.number_kind == spec::NumberKind::real &&
          (tree.narrows || part.narrows || part.expression.number_kind == spec::NumberKind::complex);
      tree.expression.arguments.push_back(std::move(part.expression));
    }
    return tree;
  }

  Subtree hoist(Subtree tree) {
    Subtree leaf{{.kind = ExpressionKind::operand,
                  .number_kind = tree.expression.number_kind,
                  .index = static_cast<int>(scope_.arguments.size())},
                 tree.shape};
    scope_.arguments.push_back(add_step(std::move(tree)).head());
    return leaf;
  }

  /// Lets the operands count among just those that are read, and returns these in the tree's shape.
  std::vector<StepId> collect_inputs(Subtree& tree) const {
    std::vector<int> positions;
    std::vector<StepId> inputs;
    for (std::vector<spec::Expression*> waiting{&tree.expression}; !waiting.empty();) {
      spec::Expression& node = *waiting.back();
      waiting.pop_back();
      for (size_t i = node.arguments.size(); i-- > 0;) waiting.push_back(&node.arguments[i]);
      if (node.kind != ExpressionKind::operand) continue;
      const auto known = std::ranges::find(positions, node.index) - positions.begin();
      if (known == std::ssize(positions)) {
        positions.push_back(node.index);
        Chain input = argument(node.index);
        input.broadcast(tree.shape);
        inputs.push_back(input.head());
      }
      node.index = static_cast<int>(known);
    }
    return inputs;
  }

  Chain add_step(Subtree tree) {
    const DType precision = scope_.pipeline.precision;
    const spec::NumberKind number_kind = tree.expression.number_kind;
    const DType dtype = number_kind == spec::NumberKind::integer ? DType::int64
                        : number_kind == spec::NumberKind::real  ? precision
                                                                 : complex_of(precision);
    std::vector<StepId> inputs = collect_inputs(tree);
    const Chain& any = scope_.result.chain();
    // Every step but a source has an input, whether it reads it or not.
    if (inputs.empty()) inputs.push_back(any.filled(tree.shape, dtype).head());
    Chain chain = any.from(inputs.front());
    chain.add(Step::Map{std::make_shared<const spec::Expression>(std::move(tree.expression)), precision,
                        axes_, scope_.pipeline.scalars},
              tree.shape, dtype, {inputs.begin() + 1, inputs.end()});
    return chain;
  }

  MapScope scope_;
  Shape shape_;
  std::vector<SpecAxis> axes_;
};

}  // namespace

Axes add_map(const spec::Expression& expression, MapScope scope) {
  return MapLowerer(std::move(scope)).lower(expression);
}

}  // namespace heddle
