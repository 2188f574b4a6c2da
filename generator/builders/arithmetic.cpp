#include "generator/builders/arithmetic.hpp"

#include <algorithm>

#include "generator/builders/complex_arithmetic.hpp"
#include "generator/builders/integer_arithmetic.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using Kind = spec::Expression::Kind;
using Arguments = std::vector<Element>;

Value imaginary_part(const Element& a) { return as_complex(a).im; }
Element negated(const Element& a) { return {-a.re, a.im ? -a.im : Value()}; }

Value comparison(Op op, Value a, Value b) {
  const auto [x, y] = narrowed(a, b);
  return compare(op, x, y);
}

Value equality(const Element& a, const Element& b) {
  const Value same = comparison(Op::equal, a.re, b.re);
  return a.im || b.im ? same & compare(Op::equal, imaginary_part(a), imaginary_part(b)) : same;
}

/// Unset unless the kind is a comparison or `isnan`.
Value test_of(Kind kind, const Arguments& x) {
  switch (kind) {
    case Kind::less: return comparison(Op::less, x[0].re, x[1].re);
    case Kind::less_equal: return comparison(Op::less_equal, x[0].re, x[1].re);
    case Kind::greater: return comparison(Op::less, x[1].re, x[0].re);
    case Kind::greater_equal: return comparison(Op::less_equal, x[1].re, x[0].re);
    case Kind::equal: return equality(x[0], x[1]);
    case Kind::not_equal: return logical_not(equality(x[0], x[1]));
    case Kind::isnan:
      return is_float(x[0].re.type()) ? logical_not(equality(x[0], x[0])) : x[0].re.builder().boolean(false);
    default: return {};
  }
}

Element choice(Value condition, const Element& a, const Element& b) {
  const Value holds = comparison(Op::not_equal, condition, condition.like(0));
  if (a.im || b.im) return select(holds, as_complex(a), as_complex(b));
  const auto [x, y] = narrowed(a.re, b.re);
  return {convert(select(holds, x, y), a.re.type())};
}

/// As in numpy, either zero gives +0 and a NaN stays one.
Value sign_of(Value a) {
  const Value size = apply(Op::abs, a);
  return select(compare(Op::less, a.like(0), size), apply(Op::copy_sign, a.like(1), a), size);
}

/// The arguments are floats of one type; any of them may lack an imaginary part.
Element float_operation(Kind kind, const Arguments& x) {
  const auto unary = [&](Op op) { return Element{apply(op, x[0].re)}; };
  const auto binary = [&](Op op) { return Element{apply(op, x[0].re, x[1].re)}; };
  switch (kind) {
    case Kind::negate: return negated(x[0]);
    case Kind::add: return x[0] + x[1];
    case Kind::subtract: return x[0] + negated(x[1]);
    case Kind::multiply: return x[0] * x[1];
    case Kind::divide: return ratio(x[0], x[1]);
    case Kind::floor_divide: return binary(Op::floor_divide);
    case Kind::modulo: return binary(Op::floor_modulo);
    case Kind::power:
      if (x[0].im || x[1].im) return complex_power(x[0], x[1]);
      return x[1].re.number() == 2 ? x[0] * x[0] : binary(Op::pow);
    case Kind::real: return {x[0].re};
    case Kind::imag: return {imaginary_part(x[0])};
    case Kind::conj: return conj(x[0]);
    case Kind::abs: return x[0].im ? Element{apply(Op::hypot, x[0].re, x[0].im)} : unary(Op::abs);
    case Kind::abs2: return {squared_magnitude(x[0])};
    case Kind::angle: return {apply(Op::atan2, imaginary_part(x[0]), x[0].re)};
    case Kind::atan2: return binary(Op::atan2);
    case Kind::complex: return {x[0].re, x[1].re};
    case Kind::cis: return cis(x[0].re);
    case Kind::sqrt: return x[0].im ? complex_sqrt(x[0]) : unary(Op::sqrt);
    case Kind::exp: return x[0].im ? complex_exp(x[0]) : unary(Op::exp);
    case Kind::expm1: return unary(Op::expm1);
    case Kind::log: return x[0].im ? complex_log(x[0]) : unary(Op::log);
    case Kind::log2: return unary(Op::log2);
    case Kind::log10: return unary(Op::log10);
    case Kind::log1p: return unary(Op::log1p);
    case Kind::sin: return unary(Op::sin);
    case Kind::cos: return unary(Op::cos);
    case Kind::tan: {  // CUDA's own keeps an array in local memory.
      const Element turn = cis(x[0].re);
      return {apply(Op::divide, turn.im, turn.re)};
    }
    case Kind::tanh: return unary(Op::tanh);
    case Kind::erf: return unary(Op::erf);
    case Kind::erfc: return unary(Op::erfc);
    case Kind::floor: return unary(Op::floor);
    case Kind::ceil: return unary(Op::ceil);
    case Kind::round: return unary(Op::round);
    case Kind::sign: return {sign_of(x[0].re)};
    case Kind::min: return binary(Op::min);
    case Kind::max: return binary(Op::max);
    case Kind::clip: return {apply(Op::min, binary(Op::max).re, x[2].re)};
    default: throw Error(ErrorKind::internal, "an operation with a float result has no float form");
  }
}

/// The arguments are of one type, but for `where`'s condition.
Element operate(Kind kind, const Arguments& x) {
  if (kind == Kind::where) return choice(x[0].re, x[1], x[2]);
  if (const Value holds = test_of(kind, x)) return {convert(convert(holds, Type::i32), Type::i64)};
  if (is_float(x[0].re.type())) return float_operation(kind, x);
  ir::Values integers;
  for (const Element& argument : x) integers.push_back(argument.re);
  return {integer_operation(kind, integers)};
}

void promote(const spec::Expression& node, Type precision, Arguments& arguments) {
  const auto promoted = std::span(arguments).subspan(node.kind == Kind::where ? 1 : 0);
  const bool any_float =
      std::ranges::any_of(promoted, [](const Element& a) { return is_float(a.re.type()); });
  if (!any_float && node.number_kind == spec::NumberKind::integer) return;
  for (Element& argument : promoted) {
    Value& part = argument.re;
    part = is_float(part.type()) ? convert(part, precision) : integer_to_float(part, precision);
  }
}

}  // namespace

Element literal(ir::Builder& ir, const spec::Expression& node, Type precision) {
  if (node.number_kind == spec::NumberKind::integer) return {ir.integer(Type::i64, node.integer)};
  const Value number = ir.real(precision, node.number);
  return node.number_kind == spec::NumberKind::real ? Element{number} : Element{number.like(0), number};
}

Element apply_operator(const spec::Expression& node, Arguments arguments, Type precision) {
  promote(node, precision, arguments);
  const Element result = operate(node.kind, arguments);
  return node.number_kind == spec::NumberKind::complex ? as_complex(result) : result;
}

}  // namespace heddle
