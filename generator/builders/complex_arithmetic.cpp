#include "generator/builders/complex_arithmetic.hpp"

#include <cmath>
#include <numbers>

namespace heddle {
namespace {

using ir::Op;
using ir::Value;

/// As in numpy, whole powers below this are products.
constexpr double kLongestProduct = 100;

Value is_below(Value a, double limit) { return compare(Op::less, a, a.like(limit)); }
Value is_exactly(Value a, double number) { return compare(Op::equal, a, a.like(number)); }

Value larger_part(const Element& z) { return apply(Op::max, apply(Op::abs, z.re), apply(Op::abs, z.im)); }

/// Multiplies a value by 2^power, so that its magnitude can neither overflow nor be subnormal.
class Rescaling {
 public:
  explicit Rescaling(const Element& z) : larger_(larger_part(z)) {}

  /// A constant that depends on the power, which is even.
  template <class Function>
  [[nodiscard]] Value of_power(Function function) const {
    const auto constant = [&](double power) { return larger_.like(function(power)); };
    return select(is_below(larger_, 0x1p-100), constant(60),
                  select(is_below(larger_, 0x1p100), constant(0), constant(-2)));
  }

  [[nodiscard]] Element operator()(const Element& z) const {
    return z * Element{of_power([](double power) { return std::exp2(power); })};
  }

 private:
  Value larger_;
};

/// For an exponent of 1 or more.
Element whole_power(const Element& base, int exponent) {
  if (exponent == 1) return base;
  const Element half = whole_power(base, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * base;
}

}  // namespace

Element as_complex(const Element& a) { return {a.re, a.im ? a.im : a.re.like(0)}; }

Value squared_magnitude(const Element& a) { return a.im ? fma(a.re, a.re, a.im * a.im) : a.re * a.re; }

Element ratio(const Element& a, const Element& b) {
  const auto over = [](const Element& z, Value d) {
    return Element{apply(Op::divide, z.re, d), z.im ? apply(Op::divide, z.im, d) : Value()};
  };
  if (!b.im) return over(a, b.re);
  // Scaling by the larger part keeps the square from overflowing or vanishing.
  const Value scale = larger_part(b);
  // The larger part itself is not divided, so that it may be infinite or 0.
  const auto scaled = [&](Value part) {
    return select(compare(Op::equal, apply(Op::abs, part), scale), apply(Op::copy_sign, part.like(1), part),
                  apply(Op::divide, part, scale));
  };
  const Element unit{scaled(b.re), scaled(b.im)};
  return over(a * conj(unit), squared_magnitude(unit) * scale);
}

Element cis(Value angle) { return {apply(Op::cos, angle), apply(Op::sin, angle)}; }

Element complex_exp(const Element& z) {
  const double largest = z.re.type() == ir::Type::f32 ? 88 : 709;
  if (const auto known = z.re.number(); known && *known < largest)
    return cis(z.im) * Element{apply(Op::exp, z.re)};
  // Beyond that the magnitude overflows where its parts need not, so it comes in two factors.
  const Value is_modest = is_below(z.re, largest);
  const Value factor = apply(Op::exp, select(is_modest, z.re, z.re * z.re.like(0.5)));
  const Element power = cis(z.im) * Element{factor} * Element{select(is_modest, z.re.like(1), factor)};
  return {power.re, select(is_exactly(z.im, 0), z.im, power.im)};
}

/// The larger part of the root is sqrt((|re| + |z|) / 2), which cancels nothing (Kahan, 1987).
Element complex_sqrt(const Element& z) {
  const Rescaling rescale(z);
  const Element w = rescale(z);
  const Value mean = (apply(Op::abs, w.re) + apply(Op::hypot, w.re, w.im)) * z.re.like(0.5);
  const Value larger =
      apply(Op::sqrt, mean) * rescale.of_power([](double power) { return std::exp2(-power / 2); });
  const Value height = apply(Op::abs, z.im);
  const Value smaller = select(is_exactly(larger, 0), larger, apply(Op::divide, height, larger + larger));
  const Value is_left = is_below(z.re, 0);
  const Element root = select(is_exactly(height, HUGE_VAL), Element{height, height},
                              select(is_left, Element{smaller, larger}, Element{larger, smaller}));
  return {root.re, apply(Op::copy_sign, root.im, z.im)};
}

Element complex_log(const Element& z) {
  const Rescaling rescale(z);
  const Element w = rescale(z);
  const Value far = apply(Op::log, apply(Op::hypot, w.re, w.im)) -
                    rescale.of_power([](double power) { return power * std::numbers::ln2; });
  // Near the unit circle, the magnitude would round away what its logarithm is made of.
  const Value a = larger_part(z);
  const Value b = apply(Op::min, apply(Op::abs, z.re), apply(Op::abs, z.im));
  const Value near = apply(Op::log1p, fma(b, b, fma(a, a, a.like(-1)))) * a.like(0.5);
  return {select(is_below(apply(Op::abs, far), 0.5), near, far), apply(Op::atan2, z.im, z.re)};
}

Element complex_power(const Element& base, const Element& exponent) {
  const Element z = as_complex(base);
  const Element one = as_complex({z.re.like(1)});
  if (const auto n = exponent.re.number();
      n && !exponent.im && *n == std::trunc(*n) && std::abs(*n) < kLongestProduct) {
    return *n == 0 ? one : whole_power(*n > 0 ? z : ratio({one.re}, z), static_cast<int>(std::abs(*n)));
  }
  const auto is_zero = [](const Element& a) { return is_exactly(larger_part(as_complex(a)), 0); };
  const Value of_zero = select(compare(Op::less, one.im, exponent.re), one.im, z.re.like(NAN));
  const Element power = select(is_zero(z), Element{of_zero, of_zero}, complex_exp(complex_log(z) * exponent));
  return select(is_zero(exponent), one, power);
}

}  // namespace heddle
