// The rule of `map`: the chain rule, from the root of each expression down to its leaves. Formulas repeat the
// text of what they share, which the IR's builder merges again.
#include <deque>

#include "generator/rewrite/rules/derivatives.hpp"
#include "generator/rewrite/rules/rules.hpp"

namespace heddle::rewrite {
namespace {

using Kind = spec::Expression::Kind;

/// A rule repeats its arguments several times, and must stay within the limits of an expression.
constexpr size_t kLongestFormula = 300;

/// One shape in which gradients are worked out. A part of an expression that is broadcast has a smaller one,
/// so that its gradient is summed first, and its own rule costs little.
struct Layer {
  Value base;                           ///< What the layer's maps read as `x`.
  std::map<size_t, Formula> sums = {};  ///< By argument or scalar.
};

class MapRule {
 public:
  MapRule(const Forward& op, Value base) : op_(op), shape_(base.shape()), layers_{{std::move(base)}} {
    for (const Value& argument : op.arguments) values_.push_back(argument.by_name());
  }

  void add(const spec::Expression& root, const Formula& g) {
    spec::fold<Formula>(root, [&](const spec::Expression& node, const std::vector<Formula>& arguments) {
      Formula own = formula_of(node, arguments, values_, op_.pipeline.scalars);
      const Shape shape = shape_of(node);
      // A phase would lose digits as a value of its own.
      if (own.text.size() > kLongestFormula && !spec::is_known_at_launch(node))
        own = layers_.front().base.zeros(shape).map(own).by_name();
      return nodes_.emplace(&node, Node{own, shape}).first->second.formula;
    });
    waiting_.push_back({&root, &layers_.front(), g});
    while (!waiting_.empty()) {
      Visit next = std::move(waiting_.back());
      waiting_.pop_back();
      visit(std::move(next));
    }
  }

  [[nodiscard]] std::multimap<size_t, Value> results() const {
    std::multimap<size_t, Value> all;
    for (const Layer& layer : layers_) {
      for (const auto& [k, sum] : layer.sums) {
        const bool is_array = k < values_.size();
        const spec::NumberKind number_kind =
            is_array ? values_[k].number_kind
                     : spec::number_kind_of(op_.pipeline.scalars[k - values_.size()].dtype);
        all.emplace(k, Value(layer.base)
                           .map(sum)
                           .sum_to(is_array ? op_.arguments[k].shape() : Shape())
                           .fit(number_kind));
      }
    }
    return all;
  }

 private:
  struct Node {
    Formula formula;
    Shape shape;  ///< With 1 for each axis that it neither varies along nor asks the extent of.
  };

  struct Visit {
    const spec::Expression* node;
    Layer* layer;
    Formula g;
  };

  [[nodiscard]] Shape shape_of(const spec::Expression& node) const {
    Shape shape(shape_.size(), 1);
    if (argument_of(node)) std::ranges::copy_backward(op_.arguments[node.index].shape(), shape.end());
    if (node.kind == Kind::coordinate || node.kind == Kind::extent) shape[node.index] = shape_[node.index];
    for (const spec::Expression& argument : node.arguments) {
      std::ranges::transform(shape, nodes_.at(&argument).shape, shape.begin(),
                             [](const Size& own, const Size& other) { return own == 1 ? other : own; });
    }
    return shape;
  }

  static Formula shortened(const Formula& formula, const Layer& layer) {
    return formula.text.size() > kLongestFormula ? Value(layer.base).map(formula).by_name() : formula;
  }

  void visit(Visit at) {
    const spec::Expression& node = *at.node;
    if (node.number_kind == spec::NumberKind::integer) return;
    if (node.number_kind == spec::NumberKind::real) at.g = real(at.g);
    if (argument_of(node) || node.kind == Kind::scalar) {
      const size_t k = node.index + (node.kind == Kind::scalar ? values_.size() : 0);
      const auto [sum, is_first] = at.layer->sums.emplace(k, at.g);
      if (!is_first) sum->second = shortened(sum->second, *at.layer) + at.g;
      return;
    }
    const Node& own = nodes_.at(&node);
    if (!node.arguments.empty() && own.shape != at.layer->base.shape()) {
      layers_.push_back({Value(at.layer->base).map(at.g).sum_to(own.shape)});
      at = {&node, &layers_.back(), layers_.back().base.x()};
    }
    std::vector<Formula> arguments;
    for (const spec::Expression& argument : node.arguments) arguments.push_back(nodes_.at(&argument).formula);
    for (size_t k = arguments.size(); k-- > 0;) {
      if (const auto part = pull_back(node.kind, arguments, k, own.formula, at.g))
        waiting_.push_back({&node.arguments[k], at.layer, shortened(*part, *at.layer)});
    }
  }

  const Forward& op_;
  Shape shape_;  ///< In which the expressions are worked out.
  std::vector<Formula> values_;
  std::map<const spec::Expression*, Node> nodes_;
  std::deque<Layer> layers_;
  std::vector<Visit> waiting_;
};

}  // namespace

std::multimap<size_t, Value> pull_back(const spec::Map& map, const Forward& op, const Value& g) {
  const std::vector<Value> slices = map.axis ? g.unstacked(*map.axis) : std::vector{g};
  MapRule rule(op, slices.front());
  for (size_t k = 0; k < slices.size(); ++k)
    rule.add(map.expressions[k], k == 0 ? slices[k].x() : slices[k].by_name());
  return rule.results();
}

}  // namespace heddle::rewrite
