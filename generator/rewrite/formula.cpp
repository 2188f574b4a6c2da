#include "generator/rewrite/formula.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

namespace heddle::rewrite {
namespace {

std::string enclosed(const Formula& formula, int least) {
  return formula.precedence < least ? "(" + formula.text + ")" : formula.text;
}

std::string text_of(Formula::Kind kind, const std::vector<Formula>& arguments) {
  const std::string_view spelling = spec::spelling_of(kind);
  const spec::Precedence own = spec::precedence_of(kind);
  if (own == spec::kUnary) return fmt::format("{}{}", spelling, enclosed(arguments[0], own));
  if (own == spec::kCall) {
    std::string list;
    for (const Formula& argument : arguments) list += (list.empty() ? "" : ", ") + argument.text;
    return fmt::format("{}({})", spelling, list);
  }
  // Powers group from the right, and comparisons not at all. Python's order of `&` and `<` surprises people.
  const bool is_logical = own > spec::kComparison && own <= spec::kAnd;
  const int left = own == spec::kPower ? own + 1 : own == spec::kComparison ? spec::kShift : own;
  const int right = own == spec::kPower                      ? spec::kUnary
                    : own == spec::kComparison || is_logical ? spec::kShift
                                                             : own + 1;
  return fmt::format("{} {} {}", enclosed(arguments[0], left), spelling, enclosed(arguments[1], right));
}

}  // namespace

Formula::Formula(double value)
    : text(value == std::numbers::pi ? "pi" : fmt::format("{}", value)), number_kind(spec::NumberKind::real) {
  if (text.find_first_not_of("0123456789") == std::string::npos) text += ".0";
}

Formula Formula::named(const std::string& name, spec::NumberKind own) {
  Formula formula(name, own);
  formula.reads = {name};
  return formula;
}

Formula apply(Formula::Kind kind, const std::vector<Formula>& arguments) {
  // The condition of `where` has no part in its result.
  const auto promoted = std::span(arguments).subspan(kind == Formula::Kind::where ? 1 : 0);
  Formula result(text_of(kind, arguments),
                 spec::result_number_kind(
                     kind, std::ranges::max_element(promoted, {}, &Formula::number_kind)->number_kind));
  result.precedence = spec::precedence_of(kind);
  for (const Formula& argument : arguments) result.reads.insert(argument.reads.begin(), argument.reads.end());
  return result;
}

Formula formula_of(const spec::Expression& node, const std::vector<Formula>& arguments,
                   const std::vector<Formula>& values, const std::vector<spec::Scalar>& scalars) {
  using Kind = Formula::Kind;
  switch (node.kind) {
    case Kind::literal:
      if (node.number_kind == spec::NumberKind::real) return node.number;
      return {node.number_kind == spec::NumberKind::integer ? std::to_string(node.integer)
                                                            : fmt::format("{}j", node.number),
              node.number_kind};
    case Kind::current:
    case Kind::operand: return values[node.index];
    case Kind::scalar: return Formula::named(scalars[node.index].name, node.number_kind);
    case Kind::coordinate: return Formula::coordinate(node.index);
    case Kind::extent: return Formula::extent(node.index);
    default: return apply(node.kind, arguments);
  }
}

}  // namespace heddle::rewrite
