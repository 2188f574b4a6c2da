// What the reference knows of an element: its value, and how far a right result may lie from it.
//
// Float arithmetic may be fused or reordered, so no single result is the right one, and no fixed tolerance
// fits every spec: a difference cancels digits, `exp` magnifies errors, and `floor`, a comparison or a cast
// turns a last bit into a whole step. So each element carries a radius, as in ball arithmetic. Every
// operation widens it by what its arguments' radii can do and by its own rounding, and it stays 0 wherever
// the result is exact.
#pragma once

#include <cmath>

#include "runtime/reference/number.hpp"

namespace heddle::reference {

struct Estimate {
  Complex value;
  double radius = 0;     ///< Infinite where the spec promises nothing, as after an overflow.
  bool bitwise = false;  ///< Only views and casts made it, so a result must have exactly these `bits`.
  Bits bits{};
  bool exactly_real = false;  ///< Whatever the radius, the imaginary part must be +0.
  double least = -HUGE_VAL;   ///< Whatever the radius, a real result is no less. A logarithm needs that.

  [[nodiscard]] Real lowest() const { return std::max<Real>(value.real() - radius, least); }

  static Estimate exactly(DType dtype, const Bits& bits) { return {decode(dtype, bits), 0, true, bits}; }
  static Estimate around(Complex value, Real radius) {
    return {value, std::isnan(radius) ? HUGE_VAL : static_cast<double>(radius)};
  }
};

inline bool is_finite(Complex z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }

/// Faster than `std::abs`, whose care for overflow the range of `Real` makes needless.
inline Real magnitude(Complex z) { return std::sqrt(z.real() * z.real() + z.imag() * z.imag()); }

/// The `cast` op.
Estimate cast(const Estimate& element, DType dtype);
/// Part 0 is the real one.
Estimate part_of(const Estimate& element, int part);
Estimate joined(const Estimate& real, const Estimate& imaginary);

/// The working precision, as a source of errors.
class Precision {
 public:
  explicit Precision(DType dtype);

  /// An element as arithmetic reads it.
  [[nodiscard]] Estimate converted(const Estimate& element) const;
  /// A result whose arguments leave it uncertain by `radius`, and whose computation may add the error of one
  /// rounding of a number as large as `weight`.
  [[nodiscard]] Estimate rounded(Complex value, Real radius, Real weight) const;
  [[nodiscard]] Real largest() const { return largest_; }

 private:
  DType complex_type_;
  Real roundoff_;
  Real smallest_;
  Real largest_;
};

}  // namespace heddle::reference
