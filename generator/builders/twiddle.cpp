#include "generator/builders/twiddle.hpp"

#include <cmath>
#include <numbers>

#include "generator/builders/index_code.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

/// Taylor's series of cos (from `first_power` 0) or sin / x (from 1), less its first term and over `square`.
Value series_tail(Value square, int first_power) {
  // Enough terms for half an ulp within an eighth of a turn.
  const int terms = square.type() == Type::f32 ? 5 - first_power : 8;
  std::vector<long double> coefficients{1};
  for (int term = 1; term <= terms; ++term) {
    const int power = 2 * term + first_power;
    coefficients.push_back(-coefficients.back() / (power * (power - 1)));
  }
  Value sum = square.like(static_cast<double>(coefficients.back()));
  for (int term = terms - 1; term >= 1; --term)
    sum = fma(sum, square, square.like(static_cast<double>(coefficients[term])));
  return sum;
}

}  // namespace

Element cis_near_zero(Value angle) {
  const Value square = angle * angle;
  const Value cosine = fma(series_tail(square, 0), square, square.like(1));
  return {cosine, fma(series_tail(square, 1) * square, angle, angle)};
}

Element turned(const Element& z, Value quarters) {
  const auto has_bit = [&](int bit) {
    return compare(Op::not_equal, quarters & quarters.like(bit), quarters.like(0));
  };
  const Element once = select(has_bit(1), Element{-z.im, z.re}, z);
  return select(has_bit(2), Element{-once.re, -once.im}, once);
}

Element unit_root(KernelBuilder& kernel, const Index& exponent, int64_t order, Type type) {
  ir::Builder& ir = kernel.ir();
  if (exponent.is_constant()) {
    const Precise root = root_of_unity(exponent.constant(), order);
    return {ir.real(type, static_cast<double>(root.real())), ir.real(type, static_cast<double>(root.imag()))};
  }
  const int64_t half = order / 2;
  const Division quarters = divide(assume_below(exponent, order) * 4 + half, order);
  const Index rest = quarters.remainder - half;

  const long double step = std::numbers::pi_v<long double> / 2 / order;
  const Value steps = convert(emit(kernel, rest, type_for(rest)), type);
  // The step's own rounding error would bias every angle the same way, so its low part is added too.
  const Value step_high = ir.real(type, static_cast<double>(step));
  const Value step_low = ir.real(type, static_cast<double>(step - step_high.number().value_or(0)));
  const Value angle = fma(steps, step_high, steps * step_low);
  const Element near = cis_near_zero(angle);
  return turned(near, emit(kernel, quarters.quotient, Type::i32));
}

}  // namespace heddle
