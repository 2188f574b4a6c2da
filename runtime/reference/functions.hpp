// What the operators and functions of `map` give for plain real numbers and integers. They ignore the
// arguments that they do not take.
#pragma once

#include <algorithm>
#include <cmath>

#include "generator/spec/expression.hpp"
#include "generator/support/check.hpp"
#include "generator/support/integer.hpp"
#include "runtime/reference/number.hpp"

namespace heddle::reference {

template <class T>
T smaller(T a, T b) {
  return std::isnan(a) || a < b ? a : b;
}
template <class T>
T larger(T a, T b) {
  return std::isnan(a) || a > b ? a : b;
}

template <class Float>
Float floored_remainder(Float a, Float b) {
  const Float remainder = std::fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

template <class Float>
Float floored_quotient(Float a, Float b) {
  if (b == 0) return a / b;
  const Float remainder = std::fmod(a, b);
  return std::rint((a - remainder) / b) - (remainder != 0 && (remainder < 0) != (b < 0) ? 1 : 0);
}

template <class Float>
Float real_function(spec::Expression::Kind kind, Float a, Float b, Float c) {
  using Kind = spec::Expression::Kind;
  switch (kind) {
    case Kind::negate: return -a;
    case Kind::add: return a + b;
    case Kind::subtract: return a - b;
    case Kind::multiply: return a * b;
    case Kind::divide: return a / b;
    case Kind::floor_divide: return floored_quotient(a, b);
    case Kind::modulo: return floored_remainder(a, b);
    case Kind::power: return std::pow(a, b);
    case Kind::less: return a < b ? 1 : 0;
    case Kind::less_equal: return a <= b ? 1 : 0;
    case Kind::greater: return a > b ? 1 : 0;
    case Kind::greater_equal: return a >= b ? 1 : 0;
    case Kind::abs: return std::abs(a);
    case Kind::abs2: return a * a;
    case Kind::sqrt: return std::sqrt(a);
    case Kind::exp: return std::exp(a);
    case Kind::log: return std::log(a);
    case Kind::expm1: return std::expm1(a);
    case Kind::log2: return std::log2(a);
    case Kind::log10: return std::log10(a);
    case Kind::log1p: return std::log1p(a);
    case Kind::tan: return std::tan(a);
    case Kind::tanh: return std::tanh(a);
    case Kind::erf: return std::erf(a);
    case Kind::erfc: return std::erfc(a);
    case Kind::sin: return std::sin(a);
    case Kind::cos: return std::cos(a);
    case Kind::floor: return std::floor(a);
    case Kind::ceil: return std::ceil(a);
    case Kind::round: return std::rint(a);
    case Kind::sign: return a > 0 ? 1 : a < 0 ? -1 : std::abs(a);
    case Kind::min: return smaller(a, b);
    case Kind::max: return larger(a, b);
    case Kind::clip: return smaller(larger(a, b), c);
    default: ensure(false, "a real operation has a real definition"); return 0;
  }
}

inline int64_t integer_function(spec::Expression::Kind kind, int64_t a, int64_t b, int64_t c) {
  using Kind = spec::Expression::Kind;
  const auto wrap = [](uint64_t bits) { return static_cast<int64_t>(bits); };
  const auto ua = static_cast<uint64_t>(a);
  const auto ub = static_cast<uint64_t>(b);
  switch (kind) {
    case Kind::negate: return wrap(-ua);
    case Kind::add: return wrap(ua + ub);
    case Kind::subtract: return wrap(ua - ub);
    case Kind::multiply: return wrap(ua * ub);
    case Kind::floor_divide: return b == 0 ? 0 : b == -1 ? wrap(-ua) : floor_div(a, b);
    case Kind::modulo: return b == 0 || b == -1 ? 0 : floor_mod(a, b);
    case Kind::invert: return ~a;
    case Kind::bit_and: return a & b;
    case Kind::bit_or: return a | b;
    case Kind::bit_xor: return a ^ b;
    case Kind::shift_left: return ub < 64 ? wrap(ua << ub) : 0;
    case Kind::shift_right: return a >> std::min<uint64_t>(ub, 63);
    case Kind::abs: return a < 0 ? wrap(-ua) : a;
    default: return static_cast<int64_t>(real_function<Real>(kind, a, b, c));  // The rest cannot overflow.
  }
}

}  // namespace heddle::reference
