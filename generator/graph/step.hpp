// Steps: the few primitives into which every op is lowered. Each gives one array from those of earlier steps.
#pragma once

#include <span>

#include "generator/layout/view.hpp"

namespace heddle {

/// A position in a list of steps.
using StepId = size_t;

/// An axis of the spec, which a long transform may leave in digits and a transpose in another place. Its
/// coordinate is the sum of a step's own coordinates times `weights`.
struct SpecAxis {
  std::vector<Size> weights;
  Size extent;
};

struct Step {
  /// An array in memory: one of a graph's sources, or that of one of a kernel's ports.
  struct Source {
    size_t array;
  };
  /// Only in a kernel: its input, which an earlier segment has left on the tile.
  struct Recall {
    bool moves = false;  ///< Elements are wanted at other coordinates than those that they are held at.
  };

  struct AsReal {};
  /// From a last axis of two float32 or float64.
  struct AsComplex {};
  struct Cast {};

  /// Its inputs all have its shape. An operand of the expression is the input at that position.
  struct Map {
    std::shared_ptr<const spec::Expression> expression;
    DType precision;
    std::vector<SpecAxis> axes;
    std::span<const spec::Scalar> scalars;  ///< The pipeline's, which outlives its plan.
  };

  /// Its inputs all have its shape, and each gives the coordinates along `axis` up to its end.
  struct Concatenate {
    int axis;
    std::vector<Size> ends;
  };

  /// Joins two digits of a long transform: multiplies by exp(-+2 pi i k j / order), where k is the coordinate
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
    std::vector<SpecAxis> axes;  ///< With the transform's lengths as their extents.
  };

  /// Axes [k2, k1], from `axis` on, become the stored half of a real signal's spectrum: see FoldedBin.
  struct Fold {
    int axis;
    int64_t radix;
    int64_t length;
  };
  struct Unfold : Fold {
    bool only_moves =
        false;  ///< It gives each stored bin as it is, where the transform wants some conjugated.
  };

  /// Along `axis`, element k of a half spectrum gives two reals: its real part goes to k, and its imaginary
  /// part to the result's extent minus k, unless that is k itself or beyond the end.
  struct Unpair {
    int axis;
  };

  /// Changes nothing. If it is a transform's way in or out of a kernel, the value lies on the tile here in
  /// the order of memory, because the steps between it and the transform would break up vectors.
  struct Land {
    bool leaves;  ///< It is the way out.
  };

  /// Takes elements along `axis`. Its second input, of its own shape, has indices that lie within the first
  /// and vary only `along` one axis. If that is another, each is the start of a window, which wraps round.
  struct Take {
    int axis;
    int along;
    size_t tag;  ///< Tells its indices from those of other steps.
  };

  /// The adjoint for the windows along `axis`, which the result lacks. Its further inputs, of the shape of
  /// the first, have their starts along the axes after that. It can only be pushed, and adds to memory.
  struct Scatter {
    int axis;
    size_t tag;
  };

  /// Along one axis, on chip. The length's prime factors are small, or it is a prime for Rader's algorithm.
  struct Transform {
    enum class Kind { complex, from_real, to_real };
    /// Whether it shares a trip through memory with the transform before it.
    enum class Trip { if_it_fits, begins, continues };

    int axis;
    int64_t length;
    bool inverse;
    Kind kind = Kind::complex;
    long double scale = 1;
    bool rader = false;
    Trip trip = Trip::if_it_fits;
  };

  /// Gives each element a key that orders as it does, with NaN on top, and its position: the sum of its
  /// coordinates times `weights`. They are integers, in the bits of a complex element's two parts.
  struct Key {
    std::vector<Size> weights;
    bool descending;
  };

  /// The position of a ranked element, as an int64.
  struct Position {};

  /// Converts its input's elements to its own type, and combines them along `axes`, which keep an extent
  /// of 1.
  struct Reduce {
    /// Of ranked elements, the `best` has the greatest key, and then the least position.
    enum class Operator { sum, max, min, best };
    enum class Role {
      plain,
      /// Whoever wants an element works out all its terms, so that it can be pulled as a view is.
      gathered,
      /// Teams share out the terms in any way, and the first of the axes has a place for each one's part.
      partial,
      final,  ///< It combines those parts.
    };

    Operator combines;
    std::vector<int> axes;
    Role role = Role::plain;
    double instructions = 1;  ///< If it is gathered, those of all its terms but one.
  };

  using Action =
      std::variant<Source, Recall, View, AsReal, AsComplex, Cast, Map, Concatenate, Twiddle, Chirp, RealBins,
                   Fold, Unfold, Unpair, Take, Scatter, Land, Transform, Key, Position, Reduce>;

  /// The `op` of a step that serves none of the spec's.
  static constexpr int kNoOp = -1;

  Action action;
  std::vector<StepId> inputs;  ///< Only pointwise steps, and those with indices, have several.
  Shape shape;
  DType dtype = DType::float32;
  int op = kNoOp;  ///< Which of the pipeline's ops it serves.

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&action);
  }
  /// A guess, where a launch gives sizes.
  [[nodiscard]] double elements() const { return element_count(shape).typical(); }
  [[nodiscard]] double bytes() const { return elements() * bytes_of(dtype); }
};

using Steps = std::span<const Step>;

/// Null unless the step is a view of that kind.
template <class Kind>
const Kind* view_in(const Step& step) {
  const auto* view = step.as<View>();
  return view ? std::get_if<Kind>(&view->action) : nullptr;
}

/// Whether each element of the result follows from those of the inputs at the same coordinates.
bool is_pointwise(const Step& step);

/// Whether an element of its input can be followed to the result, so that the step folds into a store.
bool can_push(const Step& step);

/// Its inputs that are indices.
std::span<const StepId> indices_of(const Step& step);

/// Whether it takes complex elements apart, puts them together, or gathers the terms of a reduction.
bool regroups(const Step& step);
/// Whether it needs a tile of its input: a transform, or a reduction that is not gathered. Kernels form
/// around these.
bool is_anchor(const Step& step);
/// Null unless the step is a reduction in that role.
const Step::Reduce* reduction_in(Step::Reduce::Role role, const Step& step);
/// How many of its input's elements make one of a reduction's.
double terms_of(Steps steps, StepId reduction);

// About how many instructions they take for one element. Transforms are counted elsewhere.
double instructions_of(const spec::Expression& expression);
double instructions_of(Steps steps);
/// Without its arguments.
double own_instructions(const spec::Expression& node);

}  // namespace heddle
