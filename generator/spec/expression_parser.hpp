#pragma once

#include "generator/spec/names.hpp"
#include "generator/spec/spec.hpp"

namespace heddle::spec {

struct ParsedMap {
  std::vector<Expression> expressions;
  std::vector<ValueId> arguments;  ///< `x`, and then each other value that the expressions name.
  Shape shape;                     ///< Those of the arguments, broadcast against each other.
};

/// Parses and type-checks the strings `sources`, in which `x` is the value `current`.
ParsedMap parse_expressions(const std::vector<Node>& sources, ValueId current, const Pipeline& pipeline,
                            const Names& names);

/// The text of an operator, or the name of a function.
std::string_view spelling_of(Expression::Kind kind);

/// How tightly an operator binds. A call, like a name or a number, binds most tightly.
enum Precedence { kComparison, kOr, kXor, kAnd, kShift, kSum, kProduct, kUnary, kPower, kCall };

Precedence precedence_of(Expression::Kind kind);
NumberKind result_number_kind(Expression::Kind kind, NumberKind widest_argument);

inline NumberKind number_kind_of(DType dtype) {
  return is_integer(dtype) ? NumberKind::integer : is_complex(dtype) ? NumberKind::complex : NumberKind::real;
}

}  // namespace heddle::spec
