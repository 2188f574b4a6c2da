// A validated spec. Defaults are filled in, axes are non-negative, every op knows its result, and sizes that
// were fixed when the plan was made are constants: any name that remains is given at launch.
#pragma once

#include <complex>
#include <string>
#include <variant>
#include <vector>

#include "generator/spec/expression.hpp"
#include "generator/support/dtype.hpp"
#include "generator/support/size.hpp"

namespace heddle::spec {

struct Array {
  std::string name;  ///< `input`, `output` or the operand's.
  Shape shape;       ///< Each extent is a constant, or a constant times a product of names.
  DType dtype = DType::float32;
  std::vector<Size> strides;  ///< In elements, one per axis.
  Size offset;
  bool planar = false;
};

struct Scalar {
  std::string name;
  DType dtype = DType::float32;

  /// A float32 scalar has a float32 value, whatever the working precision.
  [[nodiscard]] std::complex<double> rounded(std::complex<double> value) const {
    return component_of(dtype) == DType::float32 ? std::complex<double>(std::complex<float>(value)) : value;
  }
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

struct Flip {
  std::vector<int> axes;
};

/// `roll`, `fftshift` and `ifftshift`: out[(i + shift) mod n] = x[i]. A shift may have any sign and size.
struct Roll {
  std::vector<int> axes;
  std::vector<Size> shifts;
};

/// out[i] = x[start + i * step], on an axis of constant extent.
struct Slice {
  int axis = 0;
  int64_t start = 0;
  int64_t step = 1;
};

enum class PadMode { constant, reflect, edge, wrap };

/// On an axis of constant extent.
struct Pad {
  int axis = 0;
  int64_t before = 0;
  PadMode mode = PadMode::constant;
  /// The constant, as the bits of one element of the array's type (of its real part, if complex).
  std::uint64_t value_bits = 0;
};

/// On an axis of constant extent.
struct Frame {
  int axis = 0;
  int64_t hop = 1;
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

struct Map {
  Expression expression;
};

enum class Norm { backward, ortho, forward };

/// `fft`, `ifft`, `rfft` and `irfft`, along axes of constant extent.
struct Transform {
  std::vector<int> axes;
  std::vector<int64_t> lengths;  ///< One per axis; along a halved axis, the length of the real side.
  bool inverse = false;
  bool real = false;  ///< The last listed axis is halved.
  Norm norm = Norm::backward;
};

struct Op {
  std::variant<Reshape, Transpose, Rearrange, Flip, Roll, Slice, Pad, Frame, Checkerboard, Uncheckerboard,
               AsReal, AsComplex, Cast, Map, Transform>
      action;
  std::string name;  ///< The op's canonical name in the spec format.
  Shape shape;       ///< Of the result.
  DType dtype = DType::float32;
};

struct Pipeline {
  Array input;
  Array output;
  std::vector<Array> operands;  ///< Sorted by name.
  std::vector<Scalar> scalars;  ///< Sorted by name.
  std::vector<Op> ops;          ///< Ends in a `cast` if the output's type asks for one.
  DType precision = DType::float32;
  bool in_place = false;
  std::vector<std::string> launch_sizes;  ///< Every name left to the launch, sorted.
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
