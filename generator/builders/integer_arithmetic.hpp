// The int64 arithmetic of `map` expressions.
//
// A GPU takes several instructions for each one in 64 bits, and most data is far narrower. So where the
// ranges show that a result fits 32 bits, it is computed there and widened. The next operator takes it from
// before the widening, which is then dropped as unused.
#pragma once

#include "generator/ir/builder.hpp"
#include "generator/spec/expression.hpp"

namespace heddle {

/// An operator or function whose arguments and result are i64s; but for comparisons and `where`.
ir::Value integer_operation(spec::Expression::Kind kind, const ir::Values& arguments);

/// An i32 if the integer fits one, and otherwise the same.
ir::Value narrowed(ir::Value integer);
/// Both as i32s if both fit, and otherwise both the same.
std::pair<ir::Value, ir::Value> narrowed(ir::Value a, ir::Value b);

/// Converts a signed integer to a float, from as few bits as it needs.
ir::Value integer_to_float(ir::Value integer, ir::Type type);

}  // namespace heddle
