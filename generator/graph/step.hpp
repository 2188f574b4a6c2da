// Steps: the primitives into which the planner lowers ops, and of which kernels are built.
#pragma once

#include "generator/builders/array.hpp"
#include "generator/layout/tiling.hpp"
#include "generator/layout/view.hpp"

namespace heddle {

struct Step {
  struct AsReal {};
  /// From a last axis of two float32 or float64.
  struct AsComplex {};
  struct Cast {};

  struct Map {
    std::shared_ptr<const spec::Expression> expression;
    std::vector<Array> operands;
    std::vector<spec::Scalar> scalars;
    DType precision;
    /// Between transforms the data may lie in another order than the spec's. These lead from it to the
    /// spec's.
    std::vector<View> lens;
  };

  /// Joins two trips of a long transform: multiplies by exp(-+2 pi i k j / order), where k is the coordinate
  /// along `axis`, which has just been transformed, and j is a sum of coordinates times `weights`.
  struct Twiddle {
    int axis;
    std::vector<Size> weights;
    int64_t order;
    bool inverse;
  };

  /// Multiplies by exp(-+i pi m^2 / length), where m is the coordinate along `axis` or, if `mirrored`, its
  /// distance from the nearer end of that axis seen as a circle.
  struct Chirp {
    int axis;
    int64_t length;
    bool inverse;
    bool mirrored = false;
  };

  /// Gives an imaginary part of +0 to the bins of a real signal's spectrum that are their own mirror images:
  /// those at 0 or at half the length, along every transformed axis. Rounding leaves them a little of one.
  struct RealBins {
    /// A bin's number along it is a sum of coordinates times `weights`.
    struct Axis {
      std::vector<Size> weights;
      int64_t length;
    };
    std::vector<Axis> axes;
  };

  /// Axes [k2, k1], from `axis` on, become the stored half of a real signal's spectrum: see FoldedBin.
  struct Fold {
    int axis;
    int64_t radix;
    int64_t length;
  };
  struct Unfold : Fold {};

  /// Along one axis, on chip. The length's prime factors are small, or it is a prime for Rader's algorithm.
  struct Transform {
    enum class Kind { complex, from_real, to_real };
    /// Whether it shares a kernel with the transform before it.
    enum class Trip { if_it_fits, begins, continues };

    int axis;
    int64_t length;
    bool inverse;
    Kind kind = Kind::complex;
    long double scale = 1;
    bool rader = false;
    Trip trip = Trip::if_it_fits;
  };

  using Action =
      std::variant<View, AsReal, AsComplex, Cast, Map, Twiddle, Chirp, RealBins, Fold, Unfold, Transform>;

  Action action;
  // What it reads, and its result.
  Shape from;
  DType from_dtype;
  Shape to;
  DType to_dtype;
  int op = 0;  ///< Which of the spec's ops it serves.

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&action);
  }
};

using Steps = std::span<const Step>;

/// Whether the step can be folded into a store. All but transforms can be folded into a load, save `Fold`.
bool can_push(const Step& step);

/// Whether each element of the result follows from the one at the same coordinates.
bool is_pointwise(const Step& step);

/// About how many instructions the steps other than transforms take for one element.
double instructions_of(Steps steps);

/// The most elements that pulling one through the steps may fetch.
double fan_in(Steps steps);

/// What one kernel does: it loads through the first steps, holds a tile of the array that lies between them
/// and the last steps, and stores through those.
struct KernelPlan {
  Array source;
  Array destination;
  std::vector<Step> steps;
  size_t load_end = 0;
  size_t store_begin = 0;  ///< The steps in between start and end with a transform; a remap has none.
  bool swaps = false;      ///< In place, with elements changing places in pairs.

  [[nodiscard]] Steps load_steps() const { return Steps(steps).first(load_end); }
  [[nodiscard]] Steps tile_steps() const { return Steps(steps).subspan(load_end, store_begin - load_end); }
  [[nodiscard]] Steps store_steps() const { return Steps(steps).subspan(store_begin); }
  /// Where the steps of one end meet the tile.
  [[nodiscard]] size_t edge(Side side) const { return side == kLoad ? load_end : store_begin; }
  [[nodiscard]] const Array& array(Side side) const { return side == kLoad ? source : destination; }
  /// Of the array as it is before step `position`.
  [[nodiscard]] const Shape& shape_at(size_t position) const {
    return position == 0 ? source.shape : steps[position - 1].to;
  }
  [[nodiscard]] DType dtype_at(size_t position) const {
    return position == 0 ? source.dtype : steps[position - 1].to_dtype;
  }
  /// The share of the tile's elements that are loaded, and neither padding nor repeats.
  [[nodiscard]] double loaded_share() const {
    return std::min(element_count(source.shape).typical() / element_count(shape_at(load_end)).typical(), 1.0);
  }
  /// A tile's extents there: a whole dimension is as long as its axis.
  [[nodiscard]] std::vector<int64_t> tile_at(const Dimensions& dimensions, std::vector<int64_t> tile,
                                             size_t position) const;
};

}  // namespace heddle
