#pragma once

#include "generator/spec/sizes.hpp"
#include "generator/spec/spec.hpp"

namespace heddle::spec {

struct ParsedExpression {
  Expression expression;
  Shape shape;  ///< That of `x`, broadcast against the operands that the expression names.
};

/// Parses and type-checks the string `source`, with `x` of the given shape and type.
ParsedExpression parse_expression(const Node& source, const Shape& shape, DType dtype,
                                  const Pipeline& pipeline, const Names& names);

}  // namespace heddle::spec
