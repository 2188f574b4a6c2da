// An expression as a polynomial in its integers, with coefficients that are the same for a whole launch.
#pragma once

#include <optional>

#include "generator/builders/evaluate.hpp"

namespace heddle {

/// A number that is known now, times an f64 that is known at launch, if that is set.
struct Coefficient {
  long double number = 1;
  ir::Value factor;

  [[nodiscard]] ir::Value emit(ir::Builder& ir) const;
};

struct Monomial {
  Coefficient coefficient;
  ir::Values integers;  ///< Of type i64, in the order of their ids.
  double bound = 1;     ///< On the magnitude of their product.
};

/// No two monomials have the same integers.
using Polynomial = std::vector<Monomial>;

struct Expansion {
  Element value;  ///< Computed as written, in float64.
  /// Each is empty if that part is no polynomial, or a long one.
  std::optional<Polynomial> real;
  std::optional<Polynomial> imaginary;
};

Expansion expand(const spec::Expression& expression, const Leaves& leaves);

}  // namespace heddle
