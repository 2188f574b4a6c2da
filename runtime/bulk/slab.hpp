// A slab is what a transform mixes together: all of its axes, at one place along the others.
#pragma once

#include <memory>

#include "runtime/bulk/cells.hpp"
#include "runtime/bulk/line_fft.hpp"
#include "runtime/reference/transform.hpp"

namespace heddle::bulk {

using reference::Extents;
using reference::Positions;

/// Its elements lie in C order, and start out unset.
class Slab {
 public:
  Slab() = default;
  Slab(int64_t count, bool is_complex)
      : count_(count),
        is_complex_(is_complex),
        parts_(std::make_unique_for_overwrite<double[]>(is_complex ? 2 * count : count)) {}

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] bool is_complex() const { return is_complex_; }
  [[nodiscard]] Cell operator[](int64_t i) const {
    return is_complex_ ? Cell(parts_[2 * i], parts_[2 * i + 1]) : parts_[i];
  }
  /// A real slab takes the real part.
  void set(int64_t i, Cell cell) {
    parts_[is_complex_ ? 2 * i : i] = cell.real();
    if (is_complex_) parts_[2 * i + 1] = cell.imag();
  }

 private:
  int64_t count_ = 0;
  bool is_complex_ = false;
  std::unique_ptr<double[]> parts_;
};

/// How the positions of an array divide among slabs.
class Slabs {
 public:
  struct Place {
    int64_t slab;
    int64_t offset;
  };

  Slabs(const std::vector<int>& axes, const Extents& shape);

  /// Has 1 for each of the other axes.
  [[nodiscard]] const Extents& slab_shape() const { return within_; }
  [[nodiscard]] std::vector<Place> places_of(const Positions& positions) const;
  [[nodiscard]] Positions positions_of(int64_t slab, Positions offsets) const;

 private:
  Extents shape_;
  Extents within_;
  Extents between_;  ///< Has 1 for each of the transform's axes.
};

/// Transforms slabs, and a large one on all cores.
class SlabTransform {
 public:
  /// Gives the elements of a slab at some offsets. Several threads may call it at once.
  using Source = std::function<Cells(Positions)>;

  SlabTransform(const spec::Op& op, const Extents& slab_shape, DType from);

  [[nodiscard]] const std::vector<reference::Pass>& passes() const { return passes_; }
  [[nodiscard]] Slab operator()(const Source& source) const;

 private:
  Extents shape_;
  bool takes_complex_;
  std::vector<reference::Pass> passes_;
  std::vector<LineFft> ffts_;  ///< One for each pass.
};

}  // namespace heddle::bulk
