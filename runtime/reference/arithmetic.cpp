// The operators and functions of `map`, on estimates.
//
// Most real functions are monotonic in each argument, so their extremes over the arguments' intervals lie at
// the corners. The others, and the complex ones, bound their change by a formula.
#include "runtime/reference/arithmetic.hpp"

#include <algorithm>
#include <numbers>

#include "generator/support/check.hpp"
#include "runtime/reference/functions.hpp"

namespace heddle::reference {
namespace {

using spec::NumberKind;
using Kind = spec::Expression::Kind;
using Arguments = std::span<const Estimate>;

constexpr Real kPi = std::numbers::pi_v<Real>;
constexpr Real kUnbounded = HUGE_VALL;
/// The roundings that one operation may cost: CUDA's functions are within 4 units in the last place.
constexpr Real kRoundings = 8;

Real real_argument(Arguments arguments, size_t i) {
  return i < arguments.size() ? arguments[i].value.real() : 0;
}

bool may_be_zero(const Estimate& a) { return a.radius > 0 && magnitude(a.value) <= a.radius; }

/// The largest distance from `value` of the function at the corners of its arguments' intervals.
Real corner_spread(Kind kind, Arguments arguments, Real value) {
  Real spread = 0;
  for (unsigned corner = 0; corner < 1U << arguments.size(); ++corner) {
    std::array<Real, 3> at{};
    for (size_t i = 0; i < arguments.size(); ++i) {
      at[i] =
          (corner >> i & 1) != 0 ? arguments[i].value.real() + arguments[i].radius : arguments[i].lowest();
    }
    const Real there = real_function(kind, at[0], at[1], at[2]);
    if (there == value || (std::isnan(there) && std::isnan(value))) continue;
    if (!std::isfinite(there) || !std::isfinite(value)) return kUnbounded;
    spread = std::max(spread, std::abs(there - value));
  }
  return spread;
}

/// How far the arguments' uncertainty can move a real function from `value`.
Real real_spread(Kind kind, Arguments arguments, Real value) {
  if (std::all_of(arguments.begin(), arguments.end(), [](const Estimate& a) { return a.radius == 0; })) {
    return 0;
  }
  switch (kind) {
    case Kind::sin:
    case Kind::cos: return arguments[0].radius;
    case Kind::tan:
      if (std::abs(std::cos(arguments[0].value.real())) <= arguments[0].radius) return kUnbounded;
      break;
    case Kind::divide:
    case Kind::floor_divide:
      if (may_be_zero(arguments[1])) return kUnbounded;
      break;
    case Kind::modulo: {
      const Real quotient = floored_quotient(arguments[0].value.real(), arguments[1].value.real());
      if (real_spread(Kind::floor_divide, arguments, quotient) == 0) break;
      return may_be_zero(arguments[1]) ? kUnbounded : magnitude(arguments[1].value) + arguments[1].radius;
    }
    case Kind::power:
      // A negative base gives a number only if the exponent happens to be whole.
      if (arguments[0].value.real() <= arguments[0].radius && arguments[1].radius > 0) return kUnbounded;
      if (may_be_zero(arguments[0]) && arguments[1].value.real() < 0) return kUnbounded;
      break;
    default: break;
  }
  return corner_spread(kind, arguments, value);
}

/// Operators on bits are not monotonic, so every value that the arguments may have is tried, if they are few.
Real bitwise_spread(Kind kind, const Estimate& a, const Estimate& b, Real value) {
  constexpr double kWidest = 4;
  if (a.radius > kWidest || b.radius > kWidest) return kUnbounded;
  const auto beside = [](const Estimate& x, int step) {
    return static_cast<int64_t>(static_cast<uint64_t>(static_cast<int64_t>(x.value.real())) + step);
  };
  Real spread = 0;
  for (int i = -static_cast<int>(a.radius); i <= a.radius; ++i) {
    for (int j = -static_cast<int>(b.radius); j <= b.radius; ++j)
      spread = std::max(spread, std::abs(integer_function(kind, beside(a, i), beside(b, j), 0) - value));
  }
  return spread;
}

Estimate apply_to_integers(Kind kind, Arguments arguments) {
  const std::array<Real, 3> at{real_argument(arguments, 0), real_argument(arguments, 1),
                               real_argument(arguments, 2)};
  const auto value = static_cast<Real>(integer_function(
      kind, static_cast<int64_t>(at[0]), static_cast<int64_t>(at[1]), static_cast<int64_t>(at[2])));
  const Real spread = spec::is_bitwise(kind)
                          ? bitwise_spread(kind, arguments.front(), arguments.back(), value)
                          : real_spread(kind, arguments, value);
  const bool may_wrap = spread > 0 && std::abs(value) + spread >= 0x1p63L;
  return Estimate::around(value, may_wrap ? kUnbounded : spread);
}

/// Whether a result of 0 comes from an argument that is 0, with no rounding. Specs compare such values with
/// 0.
bool keeps_zero(Kind kind, Arguments arguments) {
  const bool is_algebraic = kind == Kind::add || kind == Kind::subtract || kind == Kind::multiply ||
                            kind == Kind::divide || kind == Kind::power || kind == Kind::sqrt;
  return is_algebraic &&
         std::ranges::any_of(arguments, [](const Estimate& a) { return a.value == 0.0L && a.radius == 0; });
}

Estimate apply_to_reals(Kind kind, Arguments arguments, const Precision& precision) {
  const Real a = real_argument(arguments, 0);
  const Real b = real_argument(arguments, 1);
  const Real value = real_function(kind, a, b, real_argument(arguments, 2));
  const Real spread = real_spread(kind, arguments, value);
  if (value == 0 && spread == 0 && keeps_zero(kind, arguments)) return {value};
  switch (kind) {
    case Kind::negate:
    case Kind::less:
    case Kind::less_equal:
    case Kind::greater:
    case Kind::greater_equal:
    case Kind::abs:
    case Kind::floor:
    case Kind::ceil:
    case Kind::round:
    case Kind::sign:
    case Kind::min:
    case Kind::clip: return Estimate::around(value, spread);
    case Kind::max: {
      Estimate larger = Estimate::around(value, spread);
      if (spread > 0 && std::isfinite(spread))
        larger.least = static_cast<double>(std::max(arguments[0].lowest(), arguments[1].lowest()));
      return larger;
    }
    // A sum may be reordered, so its error goes by its terms.
    case Kind::add:
    case Kind::subtract: return precision.rounded(value, spread, 2 * (std::abs(a) + std::abs(b)));
    case Kind::tan:
    case Kind::erfc: return precision.rounded(value, spread, 2 * kRoundings * std::abs(value));
    default: return precision.rounded(value, spread, kRoundings * std::abs(value));
  }
}

/// Whether it may lie on either side of the negative real axis. An exact value has the side of its zero's
/// sign.
bool straddles_the_cut(const Estimate& z) {
  return z.radius > 0 && z.value.real() <= z.radius && std::abs(z.value.imag()) <= z.radius;
}

Real angle_spread(const Estimate& z) {
  const Real size = magnitude(z.value);
  if (z.radius == 0 || (z.exactly_real && size > z.radius)) return 0;
  return straddles_the_cut(z) || size <= z.radius ? 2 * kPi : std::asin(z.radius / size);
}

Estimate angle(const Estimate& z, const Precision& precision) {
  if (std::isinf(z.radius)) return Estimate::around(std::arg(z.value), kUnbounded);
  return precision.rounded(std::arg(z.value), angle_spread(z), kRoundings * kPi);
}

Real square_root_spread(const Estimate& z) {
  const Real size = magnitude(z.value);
  if (z.radius == 0) return 0;
  if (straddles_the_cut(z) || size <= z.radius) return 2 * std::sqrt(size + z.radius);
  return z.radius / (2 * std::sqrt(size - z.radius));
}

Estimate logarithm(const Estimate& z, const Precision& precision) {
  const Complex value = std::log(z.value);
  const Real size = magnitude(z.value);
  if (size <= z.radius) return Estimate::around(value, kUnbounded);
  return precision.rounded(value, angle_spread(z) - std::log1p(-z.radius / size),
                           kRoundings * magnitude(value));
}

/// It may be computed as exp(b log a), or by a multiplication for each unit of a whole exponent.
Estimate complex_power(const Estimate& a, const Estimate& b, const Precision& precision) {
  const Real size = magnitude(b.value);
  if (size == 0 && b.radius == 0) return {1};
  if (magnitude(a.value) == 0) {
    const bool vanishes = b.value.real() > b.radius;
    return Estimate::around(vanishes ? 0 : NAN, vanishes && a.radius == 0 ? 0 : kUnbounded);
  }
  // The cut makes no difference to a whole power.
  const bool is_whole = b.radius == 0 && b.value == Complex(std::rint(b.value.real()));
  const Estimate log = logarithm(a, precision);
  const Real log_radius =
      is_whole && std::isfinite(log.radius)
          ? logarithm({a.value}, precision).radius - std::log1p(-a.radius / magnitude(a.value))
          : log.radius;
  const Estimate exponent = precision.rounded(
      b.value * log.value, size * log_radius + (magnitude(log.value) + log_radius) * b.radius,
      kRoundings * size * (1 + magnitude(log.value)));
  const Complex value = std::exp(exponent.value);
  if (!is_finite(value)) return Estimate::around(value, kUnbounded);
  return precision.rounded(value, magnitude(value) * std::expm1(Real{exponent.radius}),
                           kRoundings * magnitude(value));
}

Estimate apply_to_complex(Kind kind, Arguments arguments, const Precision& precision) {
  const Estimate& a = arguments.front();
  const Estimate& b = arguments.back();
  if (!is_finite(a.value) || !is_finite(b.value)) return Estimate::around(NAN, kUnbounded);
  const Real size_a = magnitude(a.value);
  const Real size_b = magnitude(b.value);
  const auto result = [&](Complex value, Real spread) {
    return precision.rounded(value, is_finite(value) ? spread : kUnbounded, kRoundings * magnitude(value));
  };
  switch (kind) {
    case Kind::negate: return {-a.value, a.radius};
    case Kind::add: return precision.rounded(a.value + b.value, a.radius + b.radius, 2 * (size_a + size_b));
    case Kind::subtract:
      return precision.rounded(a.value - b.value, a.radius + b.radius, 2 * (size_a + size_b));
    case Kind::multiply: return result(a.value * b.value, size_a * b.radius + (size_b + b.radius) * a.radius);
    case Kind::divide:
      if (size_b <= b.radius) return Estimate::around(NAN, kUnbounded);
      return result(a.value / b.value, (a.radius + size_a / size_b * b.radius) / (size_b - b.radius));
    case Kind::abs: return result(size_a, a.radius);
    case Kind::abs2: return result(size_a * size_a, (2 * size_a + a.radius) * a.radius);
    case Kind::sqrt: return result(std::sqrt(a.value), square_root_spread(a));
    case Kind::log: return logarithm(a, precision);
    case Kind::power: return complex_power(a, b, precision);
    case Kind::cis: return result(std::polar<Real>(1, a.value.real()), a.radius);
    case Kind::exp: return result(std::exp(a.value), std::exp(a.value.real()) * std::expm1(Real{a.radius}));
    default: ensure(false, "a complex operation has a complex definition"); return {};
  }
}

Estimate equality(bool equal_wanted, const Estimate& a, const Estimate& b) {
  const double slack = a.radius + b.radius;
  const bool uncertain = std::isinf(slack) || (slack > 0 && magnitude(a.value - b.value) <= slack);
  return Estimate::around((a.value == b.value) == equal_wanted ? 1 : 0, uncertain ? 1 : 0);
}

Estimate choose(const Estimate& condition, const Estimate& a, const Estimate& b) {
  const Estimate& chosen = condition.value != Complex(0) ? a : b;
  if (!may_be_zero(condition) && !std::isinf(condition.radius)) return chosen;
  return Estimate::around(chosen.value, magnitude(a.value - b.value) + a.radius + b.radius);
}

}  // namespace

Estimate apply(const spec::Expression& node, std::span<Estimate> arguments, const Precision& precision) {
  const size_t first_promoted = node.kind == Kind::where ? 1 : 0;
  NumberKind number_kind = node.number_kind;
  for (size_t i = first_promoted; i < arguments.size(); ++i) {
    number_kind = std::max(number_kind, node.arguments[i].number_kind);
  }
  for (size_t i = first_promoted; i < arguments.size(); ++i) {
    if (number_kind != NumberKind::integer && node.arguments[i].number_kind == NumberKind::integer) {
      arguments[i] = precision.converted(arguments[i]);
    }
  }
  return apply_promoted(node.kind, number_kind, arguments, precision);
}

Estimate apply_promoted(Kind kind, NumberKind number_kind, Arguments arguments, const Precision& precision) {
  switch (kind) {
    case Kind::where: return choose(arguments[0], arguments[1], arguments[2]);
    case Kind::equal: return equality(true, arguments[0], arguments[1]);
    case Kind::not_equal: return equality(false, arguments[0], arguments[1]);
    case Kind::real: return part_of(arguments[0], 0);
    case Kind::imag: return part_of(arguments[0], 1);
    case Kind::conj:
      return number_kind == NumberKind::complex ? Estimate{std::conj(arguments[0].value), arguments[0].radius}
                                                : part_of(arguments[0], 0);
    case Kind::angle: return angle(arguments[0], precision);
    case Kind::atan2: return angle(joined(arguments[1], arguments[0]), precision);
    case Kind::isnan: {
      const Complex value = arguments[0].value;
      return Estimate::around(std::isnan(value.real()) || std::isnan(value.imag()) ? 1 : 0,
                              std::isinf(arguments[0].radius) ? 1 : 0);
    }
    case Kind::complex: return joined(arguments[0], arguments[1]);
    default: break;
  }
  if (number_kind == NumberKind::complex) return apply_to_complex(kind, arguments, precision);
  Estimate result = number_kind == NumberKind::integer ? apply_to_integers(kind, arguments)
                                                       : apply_to_reals(kind, arguments, precision);
  // An argument that may be anything may also be NaN, which no corner shows.
  for (const Estimate& argument : arguments) {
    if (std::isinf(argument.radius)) result.radius = HUGE_VAL;
  }
  return result;
}

}  // namespace heddle::reference
