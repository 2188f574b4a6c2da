#include "generator/builders/phase.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "generator/builders/integer_arithmetic.hpp"
#include "generator/builders/polynomial.hpp"
#include "generator/builders/twiddle.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using Kind = spec::Expression::Kind;

constexpr long double kTurn = 2 * std::numbers::pi_v<long double>;
/// A turn in fixed point.
constexpr double kWhole = 0x1p64;
/// What the bits of a coefficient below the fixed point make of a larger product would exceed float32.
constexpr double kLargestProduct = 0x1p63;

/// A number of turns, modulo 1: `fixed` / 2^64, plus `excess` radians if that is set.
struct Turns {
  Value fixed;
  Value excess;
};

Turns fraction_of(ir::Builder& ir, Coefficient radians) {
  radians.number /= kTurn;
  if (!radians.factor) {
    const long double scaled = std::remainder(radians.number, 1) * kWhole;
    const long double fixed = std::min(std::round(scaled), 0x1p63L - 1);
    const long double excess = (scaled - fixed) / kWhole;
    // Float64 arithmetic would itself lose more.
    const bool is_negligible = std::abs(excess) <= 0x1p-56 * std::abs(radians.number);
    return {ir.integer(Type::i64, static_cast<int64_t>(fixed)),
            is_negligible ? Value() : ir.real(Type::f32, static_cast<double>(excess * kTurn))};
  }
  const Value turns = radians.emit(ir);
  const Value scaled = (turns - apply(Op::floor, turns + turns.like(0.5))) * turns.like(kWhole);
  const Value fixed = convert(scaled, Type::i64);
  const Value excess = (scaled - convert(fixed, Type::f64)) * turns.like(static_cast<double>(kTurn / kWhole));
  return {fixed, convert(excess, Type::f32)};
}

Turns turns_of(ir::Builder& ir, const Polynomial& phase) {
  Turns total{ir.integer(Type::i64, 0)};
  for (const Monomial& term : phase) {
    Turns turns = fraction_of(ir, term.coefficient);
    for (const Value integer : term.integers) {
      turns.fixed = turns.fixed * integer;
      if (turns.excess) turns.excess = turns.excess * integer_to_float(integer, Type::f32);
    }
    total.fixed = total.fixed + turns.fixed;
    if (turns.excess) total.excess = total.excess ? total.excess + turns.excess : turns.excess;
  }
  return total;
}

Element cis_of_polynomial(ir::Builder& ir, const Polynomial& phase) {
  const Turns turns = turns_of(ir, phase);
  const auto word = [&](Op which) { return ir.add(which, Type::i32, {turns.fixed}); };
  const Value low = word(Op::low_word);
  // With the low word read as signed, a small angle on either side of an axis keeps all of its digits.
  const Value high = word(Op::high_word) + apply(Op::shift_right, low, low.like(31));
  const Value quarters = apply(Op::shift_right, high + high.like(1 << 29), high.like(30));
  const Value steps = convert(high - apply(Op::shift_left, quarters, high.like(30)), Type::f32);
  const auto step = [&](double share) { return steps.like(static_cast<double>(kTurn * share)); };
  const Value angle = fma(steps, step(0x1p-32), convert(low, Type::f32) * step(0x1p-64));
  if (!turns.excess) return turned(cis_near_zero(angle), quarters);

  const Value rest = angle + turns.excess;
  const bool stays_small =
      std::ranges::all_of(phase, [](const Monomial& term) { return term.bound < 0x1p50; });
  return turned(stays_small ? cis_near_zero(rest) : Element{apply(Op::cos, rest), apply(Op::sin, rest)},
                quarters);
}

bool suits_fixed_point(const Polynomial& phase) {
  const auto is_tame = [](const Monomial& term) {
    return term.bound <= kLargestProduct && std::isfinite(static_cast<double>(term.coefficient.number));
  };
  // A phase that is the same for all elements is worked out once by each thread.
  const auto varies = [](const Monomial& term) { return !term.integers.empty(); };
  return std::ranges::all_of(phase, is_tame) && std::ranges::any_of(phase, varies);
}

Element cis_of(const std::optional<Polynomial>& phase, Value value) {
  ir::Builder& ir = value.builder();
  if (phase && suits_fixed_point(*phase)) return cis_of_polynomial(ir, *phase);
  value = convert(value, Type::f64);
  return {ir.add(Op::cos, Type::f32, {value}), ir.add(Op::sin, Type::f32, {value})};
}

/// Arrays may still add to the real part.
bool has_known_imaginary_part(const spec::Expression& root) {
  const auto is_sum = [](const spec::Expression& node) {
    return node.number_kind == spec::NumberKind::complex &&
           (node.kind == Kind::add || node.kind == Kind::subtract || node.kind == Kind::negate);
  };
  const auto visit = [&](const spec::Expression& node, const std::vector<int>& terms) {
    if (is_sum(node)) return std::ranges::min(terms);
    const spec::Expression& source = node.kind == Kind::complex ? node.arguments.back() : node;
    return node.number_kind != spec::NumberKind::complex || spec::is_known_at_launch(source) ? 1 : 0;
  };
  return spec::fold<int>(root, visit, std::not_fn(is_sum)) != 0;
}

}  // namespace

bool takes_phase(const spec::Expression& node) {
  if (node.kind == Kind::exp)
    return node.number_kind == spec::NumberKind::complex && has_known_imaginary_part(node.arguments.front());
  return (node.kind == Kind::cis || node.kind == Kind::sin || node.kind == Kind::cos) &&
         spec::is_known_at_launch(node.arguments.front());
}

Element function_of_phase(const spec::Expression& node, const Leaves& leaves) {
  const Expansion argument = expand(node.arguments.front(), leaves);
  if (node.kind == Kind::exp) {
    const Element turn = cis_of(argument.imaginary, argument.value.im);
    if (argument.real && argument.real->empty()) return turn;
    return turn * Element{apply(Op::exp, evaluate(node.arguments.front(), leaves, Type::f32).re)};
  }
  const Element turn = cis_of(argument.real, argument.value.re);
  return node.kind == Kind::cis ? turn : Element{node.kind == Kind::cos ? turn.re : turn.im};
}

}  // namespace heddle
