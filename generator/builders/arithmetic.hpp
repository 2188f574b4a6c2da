// The operators and functions of `map` expressions, as instructions.
#pragma once

#include "generator/builders/element.hpp"
#include "generator/spec/expression.hpp"

namespace heddle {

/// Integers are i64, and other values have the type `precision`. Any argument may lack an imaginary part.
Element apply_operator(const spec::Expression& node, std::vector<Element> arguments, ir::Type precision);

Element literal(ir::Builder& ir, const spec::Expression& node, ir::Type precision);

}  // namespace heddle
