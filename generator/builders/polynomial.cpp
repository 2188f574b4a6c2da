#include "generator/builders/polynomial.hpp"

#include <algorithm>
#include <cmath>

#include "generator/builders/arithmetic.hpp"

namespace heddle {
namespace {

using ir::Type;
using ir::Value;
using Kind = spec::Expression::Kind;
using MaybePolynomial = std::optional<Polynomial>;

constexpr size_t kMostMonomials = 12;
constexpr int kHighestPower = 4;
constexpr double kAnyInteger = 0x1p63;

Coefficient operator*(const Coefficient& a, const Coefficient& b) {
  return {a.number * b.number, a.factor && b.factor ? a.factor * b.factor : a.factor ? a.factor : b.factor};
}

Coefficient operator+(const Coefficient& a, const Coefficient& b) {
  if (a.factor == b.factor) return {a.number + b.number, a.factor};
  ir::Builder& ir = (a.factor ? a.factor : b.factor).builder();
  return {1, a.emit(ir) + b.emit(ir)};
}

Polynomial constant_polynomial(const Coefficient& coefficient) {
  return coefficient.number == 0 ? Polynomial() : Polynomial{{coefficient}};
}

MaybePolynomial sum_of(MaybePolynomial a, const MaybePolynomial& b) {
  if (!a || !b) return std::nullopt;
  for (const Monomial& term : *b) {
    const auto like = std::ranges::find(*a, term.integers, &Monomial::integers);
    if (like == a->end()) {
      a->push_back(term);
    } else {
      like->coefficient = like->coefficient + term.coefficient;
    }
  }
  return a->size() <= kMostMonomials ? a : std::nullopt;
}

MaybePolynomial product_of(const MaybePolynomial& a, const MaybePolynomial& b) {
  if (!a || !b) return std::nullopt;
  MaybePolynomial total = Polynomial();
  for (const Monomial& left : *a) {
    for (const Monomial& right : *b) {
      Monomial term{left.coefficient * right.coefficient, {}, left.bound * right.bound};
      std::ranges::merge(left.integers, right.integers, std::back_inserter(term.integers), {}, &Value::id,
                         &Value::id);
      total = sum_of(std::move(total), Polynomial{term});
    }
  }
  return total;
}

MaybePolynomial negation_of(const MaybePolynomial& a) { return product_of(a, constant_polynomial({-1})); }

/// Of a polynomial with no integers.
MaybePolynomial reciprocal_of(const MaybePolynomial& a) {
  if (!a || a->size() != 1 || !a->front().integers.empty() || a->front().coefficient.number == 0)
    return std::nullopt;
  const auto [number, factor] = a->front().coefficient;
  return constant_polynomial({1 / number, factor ? apply(ir::Op::divide, factor.like(1), factor) : Value()});
}

struct Subexpression : Expansion {
  bool varies = false;  ///< From one element to another.
  double bound = 0;     ///< On the magnitude of an integer.

  [[nodiscard]] bool is_real() const { return imaginary && imaginary->empty(); }
};

/// Sets the parts to what an operator makes of those of its arguments, where that is a polynomial.
void combine(Kind kind, const std::vector<Subexpression>& x, Expansion& result) {
  const auto set = [&](MaybePolynomial real, MaybePolynomial imaginary) {
    result.real = std::move(real);
    result.imaginary = std::move(imaginary);
  };
  const auto multiply = [&](const Expansion& a, const Expansion& b) {
    set(sum_of(product_of(a.real, b.real), negation_of(product_of(a.imaginary, b.imaginary))),
        sum_of(product_of(a.real, b.imaginary), product_of(a.imaginary, b.real)));
  };
  switch (kind) {
    case Kind::negate: return set(negation_of(x[0].real), negation_of(x[0].imaginary));
    case Kind::conj: return set(x[0].real, negation_of(x[0].imaginary));
    case Kind::complex: return set(x[0].real, x[1].real);
    case Kind::add: return set(sum_of(x[0].real, x[1].real), sum_of(x[0].imaginary, x[1].imaginary));
    case Kind::subtract:
      return set(sum_of(x[0].real, negation_of(x[1].real)),
                 sum_of(x[0].imaginary, negation_of(x[1].imaginary)));
    case Kind::multiply: return multiply(x[0], x[1]);
    case Kind::divide:
      if (x[1].is_real()) multiply(x[0], {{}, reciprocal_of(x[1].real), Polynomial()});
      return;
    case Kind::power: {
      const double exponent = x[1].is_real() ? x[1].value.re.number().value_or(0) : 0;
      if (exponent < 1 || exponent > kHighestPower || exponent != std::floor(exponent)) return;
      set(x[0].real, x[0].imaginary);
      for (int k = 1; k < exponent; ++k) multiply(result, x[0]);
      return;
    }
    default: return;
  }
}

double integer_bound(const spec::Expression& node, const std::vector<Subexpression>& x, const Shape& shape) {
  switch (node.kind) {
    case Kind::literal: return std::abs(static_cast<double>(node.integer));
    case Kind::coordinate:
    case Kind::extent: return static_cast<double>(shape[node.index].range().most);
    case Kind::add:
    case Kind::subtract: return x[0].bound + x[1].bound;
    case Kind::multiply: return x[0].bound * x[1].bound;
    case Kind::modulo: return x[1].bound;
    case Kind::negate:
    case Kind::abs:
    case Kind::floor_divide:
    case Kind::min:
    case Kind::max:
    case Kind::clip:
    case Kind::where: return std::ranges::max(x, {}, &Subexpression::bound).bound;
    default: return kAnyInteger;
  }
}

Polynomial polynomial_of_invariant(Value value) {
  if (!value) return {};
  if (!value.number()) return constant_polynomial({1, convert(value, Type::f64)});
  return constant_polynomial(
      {is_float(value.type()) ? *value.number() : static_cast<long double>(value.instruction().immediate)});
}

Subexpression expand_node(const spec::Expression& node, const std::vector<Subexpression>& x,
                          const Leaves& leaves) {
  Subexpression result;
  std::vector<Element> arguments;
  for (const Subexpression& argument : x) arguments.push_back(argument.value);
  result.value = node.kind == Kind::literal ? literal(leaves.ir, node, Type::f64)
                 : x.empty()                ? leaves.value_of(node, Type::f64)
                                            : apply_operator(node, arguments, Type::f64);
  result.varies = x.empty() ? node.kind == Kind::coordinate || !spec::is_known_at_launch(node)
                            : std::ranges::any_of(x, &Subexpression::varies);
  if (node.number_kind != spec::NumberKind::complex) result.imaginary.emplace();

  const bool is_integer = node.number_kind == spec::NumberKind::integer;
  const double bound = is_integer ? integer_bound(node, x, leaves.shape) : 0;
  if (is_integer) {
    const Range range = result.value.re.range();
    result.bound =
        std::min(bound, std::max(-static_cast<double>(range.least), static_cast<double>(range.most)));
  }
  if (is_integer && result.varies) {
    result.real = Polynomial{{{}, {result.value.re}, result.bound}};
  } else if (bound < kAnyInteger) {  // Beyond that an integer may wrap.
    combine(node.kind, x, result);
  }
  if (!result.varies && !(result.real && result.imaginary)) {
    result.real = polynomial_of_invariant(result.value.re);
    result.imaginary = polynomial_of_invariant(result.value.im);
  }
  return result;
}

}  // namespace

Value Coefficient::emit(ir::Builder& ir) const {
  const Value rounded = ir.real(Type::f64, static_cast<double>(number));
  return factor ? factor * rounded : rounded;
}

Expansion expand(const spec::Expression& expression, const Leaves& leaves) {
  return spec::fold<Subexpression>(expression,
                                   [&](const spec::Expression& node, const std::vector<Subexpression>& x) {
                                     return expand_node(node, x, leaves);
                                   });
}

}  // namespace heddle
