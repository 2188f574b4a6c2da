// A validated spec. Defaults are filled in, axes are non-negative, every op knows its result, and sizes that
// were fixed when the plan was made are constants: any name that remains is given at launch.
//
// A pipeline is a graph of values. Its arrays and then its ops' results are numbered in one sequence:
//
//     0 input    1 b    2 = fft(1)    3 = fft(0)    4 = map(3, 2)    5 = ifft(4)    output = 5
#pragma once

#include <complex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "generator/spec/expression.hpp"
#include "generator/support/dtype.hpp"
#include "generator/support/size.hpp"

namespace heddle::spec {

/// Numbers the values of a pipeline: the input is 0, then come the operands, and then the result of each op.
using ValueId = int;
inline constexpr ValueId kInput = 0;

inline constexpr int64_t kDefaultWorkspaceLimit = 64 << 20;

struct Array {
  std::string name;  ///< `input`, or that of the operand or the output.
  Shape shape;
  DType dtype = DType::float32;
  std::vector<Size> strides;  ///< In elements, one per axis.
  Size offset;
  bool planar = false;

  [[nodiscard]] int planes() const { return planar ? 2 : 1; }
  /// What each plane holds of an element.
  [[nodiscard]] DType plane_type() const { return planar ? component_of(dtype) : dtype; }
  [[nodiscard]] int plane_bytes() const { return bytes_of(plane_type()); }
};

struct Output : Array {
  ValueId value = kInput;  ///< It has the output's shape and type, and may be the input or an operand itself.
  /// The input or operand whose pointer it shares. It shares the shape, type and layout too, unless the
  /// pipeline `is_in_place`.
  std::optional<ValueId> overwrites;
};

struct Scalar {
  std::string name;
  DType dtype = DType::float32;

  /// The value in this type: a float32 scalar has a float32 value, whatever the working precision. Throws
  /// `invalid_argument` if the type cannot take it.
  [[nodiscard]] ScalarValue converted(ScalarValue value) const;
};

// Ops. What follows from the shapes before and after is not repeated here.

struct Reshape {};

struct Transpose {
  std::vector<int> axes;
};

/// Reshape to `split`, transpose by `axes`, reshape to the result.
struct Rearrange {
  Shape split;
  std::vector<int> axes;
};

/// Reshape to `split`, which ends in a 1 for each new axis; broadcast to `repeated`; transpose by `axes`;
/// reshape to the result.
struct Repeat {
  Shape split;
  Shape repeated;
  std::vector<int> axes;
};

struct Flip {
  std::vector<int> axes;
};

/// `roll`, `fftshift` and `ifftshift`: out[(i + shift) mod n] = x[i]. A shift may have any sign and size.
struct Roll {
  std::vector<int> axes;
  std::vector<Size> shifts;
};

/// out[i] = x[start + i * step]
struct Slice {
  int axis = 0;
  Size start;
  int64_t step = 1;
};

/// One slice, without its axis. `unstack` becomes one of these for each name.
struct Pick {
  int axis = 0;
  int64_t index = 0;
};

/// Joins all of the op's arguments, in order, along an axis.
struct Concatenate {
  int axis = 0;
};

enum class PadMode { constant, reflect, edge, wrap };

struct Pad {
  int axis = 0;
  Size before;
  PadMode mode = PadMode::constant;
  /// The constant, as the bits of one element of the array's type (of its real part, if complex).
  std::uint64_t value_bits = 0;
};

struct Frame {
  int axis = 0;
  int64_t hop = 1;
};

/// The indices are the op's second argument or, if it has none, these.
struct Take {
  int axis = 0;
  std::vector<int64_t> listed;
};

/// A `frame` at the starts in the op's second argument, along `count` axes from `axis` on.
struct Windows {
  int axis = 0;
  int count = 1;
};

/// The adjoint of a frame: by `hop`, or else at the starts in the op's second argument.
struct OverlapAdd : Windows {
  std::optional<int64_t> hop;
};

/// The last listed axis has a constant extent.
struct Checkerboard {
  std::vector<int> axes;
};

/// Axes are numbered as in the result. The last listed one has a constant extent.
struct Uncheckerboard {
  std::vector<int> axes;
};

struct AsReal {};
struct AsComplex {};
struct Cast {};

/// The op's arguments broadcast against each other. The first is `x`, and counts even if it is not read.
struct Map {
  /// Each is of its own kind of number, and is promoted to the type of the result.
  std::vector<Expression> expressions;
  /// For a list, even of one, the axis of the result along which they are stacked. Their coordinates and
  /// extents are those before stacking.
  std::optional<int> axis;
};

enum class Norm { backward, ortho, forward };

/// `fft`, `rfft`, `hfft` and their inverses. The argument is cropped or padded to suit the lengths.
struct Transform {
  std::vector<int> axes;
  std::vector<int64_t> lengths;  ///< One per axis; along a halved axis, the length of the real side.
  bool inverse = false;
  bool real = false;  ///< The last listed axis is halved.
  Norm norm = Norm::backward;
  /// The half spectrum is conjugated: `hfft` is such an `irfft`, and `ihfft` such an `rfft`, with `backward`
  /// and `forward` swapped.
  bool conjugates = false;
};

/// `dct`, `dst` and their inverses, likewise. Complex parts are transformed apart.
struct Cosine {
  std::vector<int> axes;
  std::vector<int64_t> lengths;  ///< One per axis.
  bool inverse = false;
  bool sine = false;
  int type = 2;  ///< From 1 to 4, as written: the inverse of type 2 sums as type 3 does.
  Norm norm = Norm::backward;
};

enum class Reducer { sum, mean, max, min, argmax, argmin };

/// Reshape to `split`, reduce `axes` of that to an extent of 1, transpose by `order`, reshape to the result.
struct Reduce {
  Reducer reducer = Reducer::sum;
  Shape split;
  std::vector<int> axes;  ///< As listed: positions count in C order over them. There may be none.
  std::vector<int> order;

  /// The others have no result for no elements.
  [[nodiscard]] bool adds() const { return reducer == Reducer::sum || reducer == Reducer::mean; }
};

struct Op {
  /// The position of a cast that an output's type asks for.
  static constexpr int kImplied = -1;

  std::variant<Reshape, Transpose, Rearrange, Repeat, Flip, Roll, Slice, Pick, Concatenate, Pad, Frame, Take,
               Windows, OverlapAdd, Checkerboard, Uncheckerboard, AsReal, AsComplex, Cast, Map, Transform,
               Cosine, Reduce>
      action;
  std::vector<ValueId> arguments;  ///< Earlier values. The first is the one that `from` names.
  std::string name;                ///< The op's canonical name in the spec format.
  std::string label;               ///< Its `as`, or empty.
  int position = kImplied;         ///< In the spec's `ops`.
  Shape shape;                     ///< Of the result.
  DType dtype = DType::float32;
  std::string argument_key = {};  ///< The key that names the arguments after the first, if one does.

  template <class... Actions>
  [[nodiscard]] bool is() const {
    return (std::holds_alternative<Actions>(action) || ...);
  }
};

/// What the spec asks of a launch's sizes: that `size` be at least `least`.
struct SizeCondition {
  Size size;
  int64_t least = 0;
  std::string complaint;  ///< With its place in the spec.
};

struct Pipeline {
  Array input;
  std::vector<Array> operands;  ///< Sorted by name.
  std::vector<Scalar> scalars;  ///< Sorted by name.
  std::vector<Op> ops;          ///< Only those that an output needs.
  std::vector<Output> outputs;  ///< Sorted by name, and never empty.
  /// Otherwise the one output is called `output`, and is the result of the last op.
  bool has_named_outputs = false;
  DType precision = DType::float32;
  /// The most workspace for a reordered filter, or for a copy of what could be transformed in place.
  int64_t workspace_limit = kDefaultWorkspaceLimit;
  std::vector<std::string> launch_sizes;  ///< Every name left to the launch, sorted.
  std::vector<SizeCondition> conditions;  ///< In the order of the spec, dropped ops included.

  /// How many values are arrays that a launch gives: the input and the operands.
  [[nodiscard]] int array_count() const { return 1 + static_cast<int>(operands.size()); }
  [[nodiscard]] int value_count() const { return array_count() + static_cast<int>(ops.size()); }
  [[nodiscard]] bool is_array(ValueId value) const { return value < array_count(); }
  [[nodiscard]] const Array& array(ValueId value) const {
    return value == kInput ? input : operands[value - 1];
  }
  [[nodiscard]] const Op& op_of(ValueId value) const { return ops[value - array_count()]; }
  [[nodiscard]] const Shape& shape_of(ValueId value) const {
    return is_array(value) ? array(value).shape : op_of(value).shape;
  }
  [[nodiscard]] DType dtype_of(ValueId value) const {
    return is_array(value) ? array(value).dtype : op_of(value).dtype;
  }
  /// Whether the spec says `in_place`, under which the output may differ from the input in shape and layout.
  [[nodiscard]] bool is_in_place() const { return !has_named_outputs && outputs.front().overwrites; }
};

struct Exchange {
  /// `table[thread][slot]` is the number of the value held there.
  using Layout = std::vector<std::vector<int>>;

  DType dtype = DType::float32;
  int threads = 0;
  int items = 0;
  Layout from;
  Layout to;
};

struct BlockFft {
  DType dtype = DType::complex64;
  int64_t length = 0;
  bool inverse = false;
  int items = 0;  ///< 0 leaves the choice to the generator.
  int ffts_per_block = 1;
};

struct Spec {
  std::string name;  ///< A C identifier; a default if the spec has none.
  /// Compact JSON in ASCII that parses back to this spec, with fixed sizes filled in. It serves as a key.
  std::string canonical;
  std::variant<Pipeline, Exchange, BlockFft> body;
  SizeValues fixed_sizes;  ///< Those of the values given to `parse` that the spec uses.
};

}  // namespace heddle::spec
