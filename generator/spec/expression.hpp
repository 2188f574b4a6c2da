// A parsed and type-checked `map` expression.
#pragma once

#include <cstdint>
#include <vector>

namespace heddle::spec {

/// Ordered by promotion. Integers are int64; the others are in the working precision.
enum class Domain { integer, real, complex };

struct Expression {
  enum class Kind {
    // Leaves.
    literal,     ///< `integer` in that domain; `number` if real (`pi` too); `number` times i if complex.
    current,     ///< `x`
    operand,     ///< `index` into the pipeline's operands.
    scalar,      ///< `index` into the pipeline's scalars.
    coordinate,  ///< Along axis `index` of the result.
    extent,      ///< Of axis `index` of the result.
    // Operators.
    negate,
    add,
    subtract,
    multiply,
    divide,
    floor_divide,
    modulo,
    power,
    less,
    less_equal,
    greater,
    greater_equal,
    equal,
    not_equal,
    // Functions.
    real,
    imag,
    conj,
    abs,
    abs2,
    angle,
    complex,
    cis,
    sqrt,
    exp,
    log,
    log10,
    sin,
    cos,
    floor,
    min,
    max,
    clip,
    where,
  };

  Kind kind = Kind::literal;
  Domain domain = Domain::integer;    ///< Of the result.
  std::vector<Expression> arguments;  ///< Each in its own domain: promotion is left to the evaluator.
  std::int64_t integer = 0;
  double number = 0;
  int index = 0;
};

}  // namespace heddle::spec
