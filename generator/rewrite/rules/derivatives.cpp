// The gradient of a complex value is dL/dre + i dL/dim, so a holomorphic f has the rule g * conj(f'). Where a
// function has a kink, the choice is PyTorch's.
#include "generator/rewrite/rules/derivatives.hpp"

#include <numbers>

namespace heddle::rewrite {
namespace {

using Kind = Formula::Kind;

Formula call(Kind function, const Formula& a) { return apply(function, {a}); }

/// For a divisor, where the dividend is 0 wherever `a` is.
Formula or_one_at_zero(const Formula& a, const Formula& divisor) { return where(equal(a, 0), 1, divisor); }

Formula of_power(const Formula& a, const Formula& b, size_t k, const Formula& y, const Formula& g) {
  if (k == 1)
    return g *
           conj(y * call(Kind::log, y.is_complex() ? complex(or_one_at_zero(a, a)) : or_one_at_zero(a, a)));
  if (b.text == "2") return g * 2 * conj(a);
  // The exponent 0 would make 0 times infinity at a base of 0.
  return g * conj(b * apply(Kind::power, {a, where(equal(b, 0), 0, b - 1)}));
}

/// The value is passed on at its bounds too. If those cross, the result is the upper one.
Formula of_clip(const std::vector<Formula>& arguments, size_t k, const Formula& g) {
  const Formula& value = arguments[0];
  const Formula& low = arguments[1];
  const Formula& high = arguments[2];
  const Formula takes_high = (high < value) | (high < low);
  if (k == 2) return where(takes_high, g, 0);
  return k == 0 ? where((value < low) | takes_high, 0, g) : where(takes_high, 0, where(value < low, g, 0));
}

}  // namespace

std::optional<Formula> pull_back(Kind kind, const std::vector<Formula>& arguments, size_t k, const Formula& y,
                                 const Formula& g) {
  const Formula& a = arguments.front();
  const Formula& b = arguments.back();
  const Formula& own = arguments[k];
  const Formula& other = k == 0 ? b : a;
  const Formula i("1j", spec::NumberKind::complex);
  const auto if_complex = [&](const Formula& rule) {
    return a.is_complex() ? std::optional(rule) : std::nullopt;
  };
  const auto bell = [&] {
    return g * (2 * std::numbers::inv_sqrtpi) * call(Kind::exp, -call(Kind::abs2, a));
  };
  switch (kind) {
    case Kind::negate: return -g;
    case Kind::add: return g;
    case Kind::subtract: return k == 0 ? g : -g;
    case Kind::multiply: return g * conj(other);
    case Kind::divide: return k == 0 ? g / conj(b) : -g * conj(y / b);
    case Kind::modulo: return k == 0 ? g : -g * apply(Kind::floor_divide, {a, b});
    case Kind::power: return of_power(a, b, k, y, g);
    case Kind::real: return g;
    case Kind::imag: return if_complex(apply(Kind::complex, {0, g}));
    case Kind::conj: return conj(g);
    case Kind::abs: return a.is_complex() ? g / or_one_at_zero(a, y) * a : g * call(Kind::sign, a);
    case Kind::abs2: return 2 * g * a;
    case Kind::angle: return if_complex(g / or_one_at_zero(a, call(Kind::abs2, a)) * i * a);
    case Kind::complex: return k == 0 ? g : call(Kind::imag, g);
    case Kind::atan2: {
      const Formula square = call(Kind::abs2, a) + call(Kind::abs2, b);
      return (k == 0 ? g : -g) * other / or_one_at_zero(square, square);
    }
    case Kind::cis: return call(Kind::imag, g * conj(y));
    case Kind::sqrt: return g / (2 * conj(y));
    case Kind::exp: return g * conj(y);
    case Kind::expm1: return g * call(Kind::exp, a);
    case Kind::log: return g / conj(a);
    case Kind::log2: return g / (a * std::numbers::ln2);
    case Kind::log10: return g / (a * std::numbers::ln10);
    case Kind::log1p: return g / (1 + a);
    case Kind::tan: return g * (1 + call(Kind::abs2, y));
    case Kind::tanh: return g * (1 - call(Kind::abs2, y));
    case Kind::erf: return bell();
    case Kind::erfc: return -bell();
    case Kind::sin: return g * call(Kind::cos, a);
    case Kind::cos: return -g * call(Kind::sin, a);
    case Kind::min: return where(other < own, 0, where(equal(a, b), 0.5 * g, g));
    case Kind::max: return where(own < other, 0, where(equal(a, b), 0.5 * g, g));
    case Kind::clip: return of_clip(arguments, k, g);
    case Kind::where:
      if (k == 0) break;
      return k == 1 ? where(a, g, 0) : where(a, 0, g);
    // These move in steps.
    case Kind::floor_divide:
    case Kind::floor:
    case Kind::ceil:
    case Kind::round:
    case Kind::sign:
    // These give integers.
    case Kind::invert:
    case Kind::bit_and:
    case Kind::bit_or:
    case Kind::bit_xor:
    case Kind::shift_left:
    case Kind::shift_right:
    case Kind::less:
    case Kind::less_equal:
    case Kind::greater:
    case Kind::greater_equal:
    case Kind::equal:
    case Kind::not_equal:
    case Kind::isnan:
    // These have no arguments.
    case Kind::literal:
    case Kind::current:
    case Kind::operand:
    case Kind::scalar:
    case Kind::coordinate:
    case Kind::extent: break;
  }
  return std::nullopt;
}

}  // namespace heddle::rewrite
