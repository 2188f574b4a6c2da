#include "runtime/reference/estimate.hpp"

#include <algorithm>

namespace heddle::reference {
namespace {

/// How far the rounding of anything within `radius` of `value` can lie from the rounding of `value`.
Real rounding_spread(DType dtype, Real value, Real radius) {
  if (!std::isfinite(value)) return 0;
  if (dtype == DType::boolean) return std::abs(value) <= radius ? 1 : 0;
  const Real least = round_to(dtype, value - radius).real();
  const Real most = round_to(dtype, value + radius).real();
  if (least == most) return 0;
  if (std::isinf(least) || std::isinf(most)) return HUGE_VALL;
  const Real middle = round_to(dtype, value).real();
  return std::max(most - middle, middle - least);
}

}  // namespace

Estimate cast(const Estimate& element, DType dtype) {
  Estimate result = Estimate::exactly(dtype, encode(dtype, element.value));
  // Which NaN a cast gives is left open.
  result.bitwise = element.bitwise && !std::isnan(result.value.real()) && !std::isnan(result.value.imag());
  if (element.radius == 0) return result;
  if (std::isinf(element.radius)) return Estimate::around(result.value, HUGE_VALL);
  Real spread = rounding_spread(component_of(dtype), element.value.real(), element.radius);
  if (is_complex(dtype)) spread += rounding_spread(component_of(dtype), element.value.imag(), element.radius);
  result = Estimate::around(result.value, spread);
  result.exactly_real = element.exactly_real;
  return result;
}

Estimate part_of(const Estimate& element, int part) {
  if (part == 1 && element.exactly_real && std::isfinite(element.radius)) return {.bitwise = true};
  return {part == 0 ? element.value.real() : element.value.imag(),
          element.radius,
          element.bitwise,
          {element.bits[part], 0}};
}

Estimate joined(const Estimate& real, const Estimate& imaginary) {
  return {{real.value.real(), imaginary.value.real()},
          std::hypot(real.radius, imaginary.radius),
          real.bitwise && imaginary.bitwise,
          {real.bits[0], imaginary.bits[0]}};
}

Precision::Precision(DType dtype) : complex_type_(complex_of(component_of(dtype))) {
  const FloatFormat format = format_of(dtype);
  roundoff_ = std::ldexp(1.0L, -format.fraction_bits - 1);
  smallest_ = std::ldexp(1.0L, 1 - format.bias());
  largest_ = std::ldexp(1 - roundoff_, format.bias() + 1);
}

Estimate Precision::converted(const Estimate& element) const {
  if (element.radius > 0) {
    Estimate result = rounded(element.value, element.radius, magnitude(element.value));
    result.exactly_real = element.exactly_real;
    return result;
  }
  const Complex nearest = round_to(complex_type_, element.value);
  if (!is_finite(nearest)) return {nearest};
  return Estimate::around(element.value, magnitude(nearest - element.value));
}

Estimate Precision::rounded(Complex value, Real radius, Real weight) const {
  if (!is_finite(value)) return Estimate::around(value, radius);
  // The number that is rounded may lie at the far edge.
  radius += roundoff_ * (weight + radius) + smallest_;
  const bool may_overflow = std::max(std::abs(value.real()), std::abs(value.imag())) + radius > largest_;
  return Estimate::around(value, may_overflow ? HUGE_VALL : radius);
}

}  // namespace heddle::reference
