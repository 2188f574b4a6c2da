#include "generator/builders/arithmetic.hpp"

#include <algorithm>

#include "generator/support/check.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using Kind = spec::Expression::Kind;
using Arguments = std::vector<Element>;

Value imaginary_part(const Element& a) { return a.im ? a.im : a.re.like(0); }
Element as_complex(const Element& a) { return {a.re, imaginary_part(a)}; }
Element negated(const Element& a) { return {-a.re, a.im ? -a.im : Value()}; }
Element truth(Value condition) { return {convert(condition, Type::i64)}; }

Value squared_magnitude(const Element& a) { return a.im ? fma(a.re, a.re, a.im * a.im) : a.re * a.re; }

Element ratio(const Element& a, const Element& b) {
  const auto over = [](const Element& z, Value d) {
    return Element{apply(Op::divide, z.re, d), z.im ? apply(Op::divide, z.im, d) : Value()};
  };
  if (!b.im) return over(a, b.re);
  // Scaling by the larger part keeps the square from overflowing or vanishing.
  const Value scale = apply(Op::max, apply(Op::abs, b.re), apply(Op::abs, b.im));
  const Element unit = over(b, scale);
  return over(a * conj(unit), squared_magnitude(unit) * scale);
}

Element cis(Value angle) { return {apply(Op::cos, angle), apply(Op::sin, angle)}; }

Value equality(const Element& a, const Element& b) {
  const Value same = compare(Op::equal, a.re, b.re);
  return a.im || b.im ? same & compare(Op::equal, imaginary_part(a), imaginary_part(b)) : same;
}

/// The arguments are of one type, but for `where`'s condition; any of them may lack an imaginary part.
Element operate(Kind kind, const Arguments& x) {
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
    case Kind::power: return x[1].re.number() == 2 ? x[0] * x[0] : binary(Op::pow);
    case Kind::less: return truth(compare(Op::less, x[0].re, x[1].re));
    case Kind::less_equal: return truth(compare(Op::less_equal, x[0].re, x[1].re));
    case Kind::greater: return truth(compare(Op::less, x[1].re, x[0].re));
    case Kind::greater_equal: return truth(compare(Op::less_equal, x[1].re, x[0].re));
    case Kind::equal: return truth(equality(x[0], x[1]));
    case Kind::not_equal: return truth(logical_not(equality(x[0], x[1])));
    case Kind::real: return {x[0].re};
    case Kind::imag: return {imaginary_part(x[0])};
    case Kind::conj: return conj(x[0]);
    case Kind::abs: return x[0].im ? Element{apply(Op::hypot, x[0].re, x[0].im)} : unary(Op::abs);
    case Kind::abs2: return {squared_magnitude(x[0])};
    case Kind::angle: return {apply(Op::atan2, imaginary_part(x[0]), x[0].re)};
    case Kind::complex: return {x[0].re, x[1].re};
    case Kind::cis: return cis(x[0].re);
    case Kind::sqrt: return unary(Op::sqrt);
    case Kind::exp: return x[0].im ? cis(x[0].im) * unary(Op::exp) : unary(Op::exp);
    case Kind::log: return unary(Op::log);
    case Kind::log10: return unary(Op::log10);
    case Kind::sin: return unary(Op::sin);
    case Kind::cos: return unary(Op::cos);
    case Kind::floor: return unary(Op::floor);
    case Kind::min: return binary(Op::min);
    case Kind::max: return binary(Op::max);
    case Kind::clip: return {apply(Op::min, binary(Op::max).re, x[2].re)};
    case Kind::where: {
      const Value holds = compare(Op::not_equal, x[0].re, x[0].re.like(0));
      return x[1].im || x[2].im ? select(holds, as_complex(x[1]), as_complex(x[2]))
                                : select(holds, x[1], x[2]);
    }
    default: throw Error(ErrorKind::internal, "a leaf of an expression has arguments");
  }
}

void promote(const spec::Expression& node, Type precision, Arguments& arguments) {
  const auto promoted = std::span(arguments).subspan(node.kind == Kind::where ? 1 : 0);
  const bool any_float =
      std::ranges::any_of(promoted, [](const Element& a) { return is_float(a.re.type()); });
  if (!any_float && node.domain == spec::Domain::integer) return;
  for (Element& argument : promoted) argument.re = convert(argument.re, precision);
}

}  // namespace

Element literal(ir::Builder& ir, const spec::Expression& node, Type precision) {
  if (node.domain == spec::Domain::integer) return {ir.integer(Type::i64, node.integer)};
  const Value number = ir.real(precision, node.number);
  return node.domain == spec::Domain::real ? Element{number} : Element{number.like(0), number};
}

Element apply_operator(const spec::Expression& node, Arguments arguments, Type precision) {
  promote(node, precision, arguments);
  const Element result = operate(node.kind, arguments);
  return node.domain == spec::Domain::complex ? as_complex(result) : result;
}

}  // namespace heddle
