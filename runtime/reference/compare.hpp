// Judges a result against the reference, element by element. estimate.hpp explains the tolerances.
#pragma once

#include <string>

#include "runtime/reference/reference.hpp"

namespace heddle::reference {

struct Comparison {
  int64_t checked = 0;
  int64_t unchecked = 0;  ///< Elements of which the spec promises nothing, such as those after an overflow.
  int64_t wrong = 0;
  /// Inexact elements that are further from their true value than 1% of it, and than 1% of the result's root
  /// mean square. Even a right result has some, where the spec magnifies rounding.
  int64_t lost = 0;
  int64_t off_by_one = 0;  ///< Of the lost ones.
  bool exact = true;       ///< No checked element was allowed any error.
  double error = 0;        ///< Relative L2, over the checked elements whose right value is finite.
  std::string first_wrong;

  /// Whether rounding explains every error, however large.
  [[nodiscard]] bool passed() const { return wrong == 0; }
  /// Whether the lost elements are as rare as those that happen to sit on a step.
  [[nodiscard]] bool meaningful() const;
  /// One line, such as `4096 elements right, relative L2 error 1.2e-07`.
  [[nodiscard]] std::string summary() const;
};

/// Reads `result` only at the expected positions.
Comparison compare(const Expected& expected, const Source& result);
Comparison compare(const Expected& expected, const HostArray& result);

/// The relative L2 error that Heddle promises of a transform of this length, on random data.
double accuracy_bound(int64_t length, DType precision);

}  // namespace heddle::reference
