// A map's expression, evaluated on estimates.
//
// Its arithmetic is in the working precision, except for phases: an argument of `cis`, `sin` or `cos` that is
// known at launch, and the imaginary part of such an argument of `exp`, are held to float64 arithmetic.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "generator/spec/expression.hpp"
#include "runtime/reference/estimate.hpp"

namespace heddle::reference {

class Formula {
 public:
  /// Gives a leaf's value at one element, before any conversion.
  using Leaves = std::function<Estimate(const spec::Expression&)>;

  /// The expression must outlive the formula.
  Formula(const spec::Expression& root, const Precision& working);

  [[nodiscard]] Estimate evaluate(const Leaves& leaves) const;

 private:
  /// The argument of a function that takes a phase. `rough` is its value in the working precision.
  [[nodiscard]] Estimate phase_of(const spec::Expression& function, const Estimate& rough,
                                  const Leaves& leaves) const;

  const spec::Expression& root_;
  Precision working_;
  Precision float64_{DType::float64};
  std::set<const spec::Expression*> phase_functions_;
};

}  // namespace heddle::reference
