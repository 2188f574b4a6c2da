// Evaluates a `map` expression for one element.
#pragma once

#include "generator/builders/element.hpp"
#include "generator/spec/expression.hpp"
#include "generator/support/size.hpp"

namespace heddle {

/// What an expression sees of the element at hand.
struct Leaves {
  ir::Builder& ir;
  const Shape& shape;  ///< Of the map's result.
  /// Gives any leaf but a literal, as an i64 or in the given precision.
  std::function<Element(const spec::Expression& leaf, ir::Type precision)> value_of;
};

/// Integers are i64, and other values have the type `precision`.
Element evaluate(const spec::Expression& expression, const Leaves& leaves, ir::Type precision);

}  // namespace heddle
