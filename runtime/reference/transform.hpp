#pragma once

#include <functional>
#include <vector>

#include "generator/spec/spec.hpp"
#include "runtime/reference/estimate.hpp"
#include "runtime/reference/host_array.hpp"

namespace heddle::reference {

/// The roundings of a line's peak that a transform may cost any one element: about five times the relative L2
/// error that Heddle allows itself.
inline constexpr Real kPeakRoundings = 64;
/// A few elements may dominate a line's uncertainty, and this many of them may then err in step.
inline constexpr Real kCoherentErrors = 3;

/// The transform along one axis.
struct Pass {
  int axis = 0;
  int64_t inner = 1;  ///< The distance in positions between neighbours along the axis.
  int64_t extent_before = 0;
  int64_t extent_after = 0;
  int64_t length = 0;
  int64_t used = 0;  ///< The elements of a line that are not cropped.
  bool inverse = false;
  bool to_real = false;
  bool real_ends = false;  ///< Bin 0, and the last bin of an even length, must be exactly real.
  Real scale = 1;

  [[nodiscard]] int64_t line_of(int64_t position) const {
    return position / inner / extent_after * inner + position % inner;
  }
};

/// In numpy's order, for an argument of this shape.
std::vector<Pass> passes_of(const spec::Transform& transform, Extents shape);

/// Gives the elements of some array at the positions asked for.
using Supplier = std::function<std::vector<Estimate>(const Positions&)>;

/// The transform, at `positions`, of the array of this shape that `source` supplies.
std::vector<Estimate> transformed(const spec::Transform& transform, const Extents& shape,
                                  const Supplier& source, const Precision& precision,
                                  const Positions& positions);

/// The positions that `transformed` asks its source for.
Positions transform_sources(const spec::Transform& transform, const Extents& shape, Positions positions);

/// What the transform multiplies its sums by along an axis of this length.
Real scale_of(const spec::Transform& transform, int64_t length);

}  // namespace heddle::reference
