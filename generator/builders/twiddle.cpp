#include "generator/builders/twiddle.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "generator/builders/array.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/spare_guards.hpp"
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

/// Twiddle r is the product of those for r % step and the rest of r.
int64_t product_step(int64_t radix, TwiddleSource source) {
  if (source == TwiddleSource::table) return radix;
  return radix <= 9 ? 3 : radix <= 36 ? 4 : 8;
}

std::vector<int64_t> fetched_powers(int64_t radix, TwiddleSource source) {
  const int64_t step = product_step(radix, source);
  std::vector<int64_t> powers;
  for (int64_t r = 1; r < radix; r += r < step ? 1 : step) powers.push_back(r);
  return powers;
}

/// Rows of the table are interleaved, so that one widest access fetches from as many as it can hold.
int64_t interleaved_rows(DType dtype) { return kWidestAccess / bytes_of(dtype); }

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

PassTwiddles::PassTwiddles(KernelBuilder& kernel, int64_t radix, int64_t period, DType dtype,
                           TwiddleSource source)
    : kernel_(kernel),
      radix_(radix),
      period_(period),
      dtype_(dtype),
      source_(source),
      powers_(fetched_powers(radix, source)) {
  if (source == TwiddleSource::computed || period == 1) return;
  const int64_t group = interleaved_rows(dtype);
  std::vector<Precise> entries(round_up(std::ssize(powers_), group) * period);
  for (int64_t row = 0; row < std::ssize(powers_); ++row) {
    for (int64_t k = 0; k < period; ++k) {
      entries[(row / group * period + k) * group + row % group] =
          root_of_unity(-powers_[row] * k, radix * period);
    }
  }
  table_ = kernel.tables().add(entries, dtype);
}

int64_t PassTwiddles::fetched(int64_t radix, TwiddleSource source) {
  return std::ssize(fetched_powers(radix, source));
}

std::vector<Element> PassTwiddles::fetch(const Index& k, const Condition& live) {
  if (source_ == TwiddleSource::computed) {
    std::vector<Element> roots;
    for (const int64_t r : powers_)
      roots.push_back(conj(unit_root(kernel_, k * r, radix_ * period_, register_type(dtype_))));
    return roots;
  }
  const int64_t group = interleaved_rows(dtype_);
  std::vector<Site> sites;
  for (int64_t row = 0; row < std::ssize(powers_); ++row)
    sites.push_back({{row / group, k, row % group}, live});
  const Shape shape{ceil_div(std::ssize(powers_), group), period_, group};
  const Array table = dense_array("twiddles", shape, dtype_, {BufferArgument::Role::table, table_});
  return load_array(kernel_, table, with_dead_slots(std::move(sites), table));
}

void PassTwiddles::apply(std::vector<Element>& inputs, const Index& k, const Condition& live, bool inverse) {
  if (k == 0) return;
  const std::vector<Element> roots = fetch(k, live);
  const auto root_for = [&](int64_t r) { return roots[std::ranges::find(powers_, r) - powers_.begin()]; };
  const int64_t step = product_step(radix_, source_);
  for (int64_t r = 1; r < std::ssize(inputs); ++r) {
    const int64_t low = r % step;
    const Element twiddle = low == 0 || low == r ? root_for(r) : root_for(r - low) * root_for(low);
    inputs[r] = inputs[r] * (inverse ? conj(twiddle) : twiddle);
  }
}

}  // namespace heddle
