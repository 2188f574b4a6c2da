// Reductions: which terms each result has, and what it makes of them.
#pragma once

#include <span>

#include "generator/spec/spec.hpp"
#include "runtime/reference/estimate.hpp"
#include "runtime/reference/host_array.hpp"

namespace heddle::reference {

/// Term `t` of the result at position `p` lies at `origin_of(p) + offset_of(t)` in the argument.
class Terms {
 public:
  Terms(const spec::Reduce& reduce, const SizeValues& sizes);

  /// Of each result.
  [[nodiscard]] int64_t count() const { return count_of(reduced_.extents); }
  /// So many terms in a row are neighbours in the argument.
  [[nodiscard]] int64_t run() const { return run_; }
  [[nodiscard]] int64_t origin_of(int64_t position) const { return kept_.place_of(position); }
  [[nodiscard]] int64_t offset_of(int64_t term) const { return reduced_.place_of(term); }
  /// The positions of these terms, for one result after another.
  [[nodiscard]] Positions sources(const Positions& positions, const Positions& terms) const;
  /// The same for all terms.
  [[nodiscard]] Positions sources(const Positions& positions) const;

 private:
  struct Grid {
    Extents extents;
    Extents strides;

    [[nodiscard]] int64_t place_of(int64_t number) const;
  };

  Grid kept_;
  Grid reduced_;
  int64_t run_ = 1;
};

/// What a sum of floats, or any mean, needs to know of its terms.
struct Total {
  int64_t count = 0;
  Complex sum;
  Real size = 0;    ///< The sum of the magnitudes of their finite parts.
  Real radius = 0;  ///< The sum of their radii, once they have the working precision.
};

Estimate sum_or_mean(spec::Reducer reducer, const Total& total, const Precision& precision);

inline bool gives_place(spec::Reducer reducer) {
  return reducer == spec::Reducer::argmax || reducer == spec::Reducer::argmin;
}

/// Whether `a` wins over `b`, which comes before it. The first NaN wins over everything.
template <class Number>
bool beats(spec::Reducer reducer, Number a, Number b) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  return reducer == spec::Reducer::max || reducer == spec::Reducer::argmax ? a > b : a < b;
}

/// The result, of type `dtype`, for the terms that have these rising `numbers`.
Estimate reduced(const spec::Reduce& reduce, DType dtype, std::span<const Estimate> terms,
                 const Positions& numbers, const Precision& precision);

}  // namespace heddle::reference
