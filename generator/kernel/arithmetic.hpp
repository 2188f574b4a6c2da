// The operators and functions of `map` expressions, as instructions.
#pragma once

#include "generator/kernel/element.hpp"
#include "generator/spec/expression.hpp"

namespace heddle {

/// Integers are i64, and other values have the type `precision`. `leaf` supplies the leaves other than
/// literals.
Element evaluate(ir::Builder& ir, const spec::Expression& expression, ir::Type precision,
                 const std::function<Element(const spec::Expression&)>& leaf);

}  // namespace heddle
