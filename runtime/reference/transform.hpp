#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "generator/spec/spec.hpp"
#include "runtime/reference/cosine.hpp"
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
  Real gain = 1;  ///< What an error in one element can grow by, before the scale.
  /// For a cosine or sine transform, whose `length` is their period.
  std::shared_ptr<const CosineFactors> cosine = {};
  bool stays_real = false;  ///< Such a transform is given real data.

  [[nodiscard]] int64_t line_of(int64_t position) const {
    return position / inner / extent_after * inner + position % inner;
  }
};

/// In numpy's order, for an argument of this shape.
std::vector<Pass> passes_of(const spec::Transform& transform, Extents shape);
/// The same for an op that is a Fourier, cosine or sine transform.
std::vector<Pass> passes_of(const spec::Op& op, Extents shape);
const std::vector<int>& transformed_axes(const spec::Op& op);

/// Gives the elements of some array at the positions asked for.
using Supplier = std::function<std::vector<Estimate>(const Positions&)>;

/// The result of the passes, at `positions`, for the array that `source` supplies.
std::vector<Estimate> transformed(const std::vector<Pass>& passes, const Supplier& source,
                                  const Precision& precision, const Positions& positions);

/// The positions that `transformed` asks its source for.
Positions transform_sources(const std::vector<Pass>& passes, Positions positions);

/// What the transform multiplies its sums by along an axis of this length.
Real scale_of(const spec::Transform& transform, int64_t length);

}  // namespace heddle::reference
