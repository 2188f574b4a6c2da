// A parsed and type-checked `map` expression.
#pragma once

#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace heddle::spec {

/// Ordered by promotion. Integers are int64; the others are in the working precision.
enum class NumberKind { integer, real, complex };

struct Expression {
  enum class Kind {
    // Leaves.
    literal,     ///< `integer` if it is one; `number` if real (`pi` too); `number` times i if complex.
    current,     ///< `x`
    operand,     ///< A named value: `index`, which is never 0, into the op's arguments.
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
    invert,
    bit_and,
    bit_or,
    bit_xor,
    shift_left,
    shift_right,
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
    complex,
    angle,  // From here to `cos`, the cost model takes them to be transcendental.
    atan2,
    cis,
    sqrt,
    exp,
    expm1,
    log,
    log2,
    log10,
    log1p,
    tan,
    tanh,
    erf,
    erfc,
    sin,
    cos,
    floor,
    ceil,
    round,
    sign,
    isnan,
    min,
    max,
    clip,
    where,
  };

  Kind kind = Kind::literal;
  NumberKind number_kind = NumberKind::integer;  ///< Of the result.
  std::vector<Expression> arguments;  ///< Each of its own kind: promotion is left to the evaluator.
  std::int64_t integer = 0;
  double number = 0;
  int index = 0;
  bool is_truth = false;  ///< It is an integer that stands for true or false, such as a comparison.
};

constexpr bool is_bitwise(Expression::Kind kind) {
  return kind >= Expression::Kind::invert && kind <= Expression::Kind::shift_right;
}

/// Evaluates bottom up, as `visit(node, std::vector<Value> arguments)`. Prefer it to recursion: `a+a+a+...`
/// may be 2,048 nodes deep. A node that `is_opaque` is visited as a leaf.
template <class Value, class Visit, class IsOpaque = bool (*)(const Expression&)>
Value fold(
    const Expression& root, Visit&& visit, IsOpaque is_opaque = [](const Expression&) { return false; }) {
  std::vector<std::pair<const Expression*, std::size_t>> path{{&root, 0}};  // Each with its next argument.
  std::vector<Value> values;
  while (!path.empty()) {
    const auto [node, next] = path.back();
    if (next < node->arguments.size() && (next > 0 || !is_opaque(*node))) {
      ++path.back().second;
      path.emplace_back(&node->arguments[next], 0);
      continue;
    }
    const auto first = values.end() - static_cast<std::ptrdiff_t>(next);
    std::vector<Value> arguments(std::make_move_iterator(first), std::make_move_iterator(values.end()));
    values.erase(first, values.end());
    values.push_back(visit(*node, std::move(arguments)));
    path.pop_back();
  }
  return std::move(values.back());
}

/// Which of its op's arguments a leaf reads, if any.
inline std::optional<std::size_t> argument_of(const Expression& node) {
  if (node.kind == Expression::Kind::current) return 0;
  return node.kind == Expression::Kind::operand ? std::optional<std::size_t>(node.index) : std::nullopt;
}

template <class Predicate>
bool any_node(const Expression& root, const Predicate& holds) {
  const auto count = [&](const Expression& node, const std::vector<int>& below) {
    return std::accumulate(below.begin(), below.end(), holds(node) ? 1 : 0);
  };
  return fold<int>(root, count) > 0;
}

/// Whether it is made only of literals, `pi`, coordinates, extents and scalars, and so reads no array.
inline bool is_known_at_launch(const Expression& expression) { return !any_node(expression, argument_of); }

}  // namespace heddle::spec
