#include "runtime/reference/compare.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/support/check.hpp"

namespace heddle::reference {
namespace {

/// Covers the rounding of the radius itself.
constexpr Real kRadiusSlack = 1 + 1e-9L;
/// The relative error beyond which an element is lost, and the share of a result that may be.
constexpr Real kLostError = 0.01L;
constexpr double kMostLostShare = 0.02;
/// More may be off by exactly 1: a decimal factor puts one integer in ten on a step of `floor` or of a cast.
constexpr double kMostOffByOneShare = 0.125;

/// 0 between two NaNs, and between equal infinities.
Real distance(Real a, Real b) { return a == b || (std::isnan(a) && std::isnan(b)) ? 0 : a - b; }

std::string describe(DType dtype, Complex value) {
  if (is_integer(dtype)) return fmt::format("{:.0f}", value.real());
  const auto real = static_cast<double>(value.real());
  if (!is_complex(dtype)) return fmt::format("{}", real);
  return fmt::format("{}{:+}j", real, static_cast<double>(value.imag()));
}

std::string describe_mismatch(const Expected& expected, size_t i, const Bits& bits) {
  const Estimate& wanted = expected.elements[i];
  std::string text = fmt::format(
      "element {} is {}, not {}", describe_position(expected.positions[i], expected.shape),
      describe(expected.dtype, decode(expected.dtype, bits)), describe(expected.dtype, wanted.value));
  if (wanted.radius > 0) text += fmt::format(" within {:.2g}", wanted.radius);
  if (wanted.exactly_real && is_complex(expected.dtype)) text += ", with an imaginary part of +0";
  if (wanted.bitwise) text += " bit for bit";
  return text;
}

/// Of the finite true values, other than those of which nothing is promised: a pole would drown the rest.
Real root_mean_square(const Expected& expected) {
  Real squares = 0;
  Real count = 0;
  for (const Estimate& element : expected.elements) {
    if (!is_finite(element.value) || std::isinf(element.radius)) continue;
    squares += std::norm(element.value);
    ++count;
  }
  return count == 0 ? 0 : std::sqrt(squares / count);
}

bool is_lost(Complex found, Complex truth, Real typical) {
  if (!is_finite(truth)) return false;
  return !is_finite(found) || magnitude(found - truth) > kLostError * std::max(magnitude(truth), typical);
}

}  // namespace

bool Comparison::meaningful() const {
  const auto is_rare = [&](int64_t count, double share) {
    return count <= 1 || static_cast<double>(count) <= share * static_cast<double>(checked + unchecked);
  };
  return is_rare(lost - off_by_one, kMostLostShare) && is_rare(off_by_one, kMostOffByOneShare);
}

std::string Comparison::summary() const {
  if (!passed()) {
    return fmt::format("{} of {} elements wrong, relative L2 error {:.2g}; {}", wrong, checked, error,
                       first_wrong);
  }
  if (!meaningful()) {
    return fmt::format("rounding has moved {} of {} elements by more than {:.0f}%", lost, checked + unchecked,
                       100 * kLostError);
  }
  std::string text = fmt::format("{} elements right, ", checked);
  text += exact ? "exactly" : fmt::format("relative L2 error {:.2g}", error);
  if (lost > 0) text += fmt::format("; rounding decides the value of {}", lost);
  if (unchecked > 0) text += fmt::format("; {} more may have any value", unchecked);
  return text;
}

Comparison compare(const Expected& expected, const Source& result) {
  Comparison comparison;
  const Real typical = root_mean_square(expected);
  Real error_squares = 0;
  Real value_squares = 0;
  for (size_t i = 0; i < expected.positions.size(); ++i) {
    const Estimate& wanted = expected.elements[i];
    const Bits bits = result(expected.positions[i]);
    const Complex found = decode(expected.dtype, bits);
    if (const Complex truth = round_to(expected.dtype, wanted.value);
        wanted.radius > 0 && is_lost(found, truth, typical)) {
      ++comparison.lost;
      if (magnitude(found - truth) == 1) ++comparison.off_by_one;
    }
    if (std::isinf(wanted.radius)) {
      ++comparison.unchecked;
      continue;
    }
    const Real error =
        magnitude({distance(found.real(), wanted.value.real()), distance(found.imag(), wanted.value.imag())});
    const bool near = error <= wanted.radius * kRadiusSlack && !(wanted.exactly_real && bits[1] != 0);
    const bool right = wanted.bitwise ? bits == wanted.bits : near;
    if (!right && comparison.wrong++ == 0) comparison.first_wrong = describe_mismatch(expected, i, bits);
    ++comparison.checked;
    comparison.exact = comparison.exact && wanted.radius == 0;
    if (is_finite(wanted.value)) {
      error_squares += error * error;
      value_squares += std::norm(wanted.value);
    }
  }
  if (error_squares != 0) comparison.error = static_cast<double>(std::sqrt(error_squares / value_squares));
  return comparison;
}

Comparison compare(const Expected& expected, const HostArray& result) {
  ensure(result.dtype == expected.dtype && result.shape == expected.shape,
         "a result has the shape and type of its reference");
  return compare(expected, source_of(result));
}

double accuracy_bound(int64_t length, DType precision) {
  const bool smooth = length == 1 || (length <= 1 << 20 && prime_factors(length).back() <= 13);
  if (component_of(precision) == DType::float64) return smooth ? 6e-16 : 1.5e-15;
  return smooth ? 3e-7 : 7e-7;
}

}  // namespace heddle::reference
