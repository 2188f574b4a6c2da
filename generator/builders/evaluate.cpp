#include "generator/builders/evaluate.hpp"

#include "generator/builders/arithmetic.hpp"
#include "generator/builders/phase.hpp"

namespace heddle {

Element evaluate(const spec::Expression& expression, const Leaves& leaves, ir::Type precision) {
  const auto needs_care = [&](const spec::Expression& node) {
    return precision == ir::Type::f32 && takes_phase(node);
  };
  const auto visit = [&](const spec::Expression& node, std::vector<Element> arguments) {
    if (node.kind == spec::Expression::Kind::literal) return literal(leaves.ir, node, precision);
    if (node.arguments.empty()) return leaves.value_of(node, precision);
    return arguments.empty() ? function_of_phase(node, leaves)
                             : apply_operator(node, std::move(arguments), precision);
  };
  return spec::fold<Element>(expression, visit, needs_care);
}

}  // namespace heddle
