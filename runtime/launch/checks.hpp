// The checks that every launch passes before anything runs. They need no GPU, so any backend can use them.
// Those that depend on the sizes alone are apart from those on pointers, so that a plan can remember them.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "generator/recipe.hpp"
#include "generator/spec/spec.hpp"

namespace heddle::runtime {

/// The memory and values of one launch, in the spec's order.
struct Bindings {
  using Planes = std::array<void*, 2>;  ///< The second is for the imaginary parts of a planar array.

  Planes input{};
  std::vector<Planes> outputs;  ///< One that overwrites an array has that array's pointers.
  std::vector<Planes> operands;
  std::vector<ScalarValue> scalars;
  void* workspace = nullptr;

  /// The input or an operand. It may be null if no output needs it.
  [[nodiscard]] Planes& array(spec::ValueId value) {
    return value == spec::kInput ? input : operands[value - 1];
  }
  [[nodiscard]] const Planes& array(spec::ValueId value) const {
    return value == spec::kInput ? input : operands[value - 1];
  }
};

/// The bytes from an array's lowest element to the end of its highest, counted from its pointer.
struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] bool empty() const { return begin == end; }
};

struct OutputFootprint {
  ByteRange range;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

struct Footprint {
  std::vector<ByteRange> arrays;  ///< The input, and then the operands.
  std::vector<OutputFootprint> outputs;

  /// Then nothing is launched.
  [[nodiscard]] bool writes_nothing() const {
    return std::ranges::all_of(outputs, [](const OutputFootprint& output) { return output.range.empty(); });
  }
};

/// As messages call them: `the input` or `operand 'h'`, and `the output` or `output 'peak'`.
std::string describe(const spec::Array& array);
std::string describe(const spec::Output& output);

/// Throws `invalid_argument` for a missing or unknown size, a broken condition of the spec, an array beyond
/// the limits, or output strides that collide.
Footprint check_sizes(const spec::Pipeline& pipeline, const SizeValues& sizes);

/// Throws `invalid_argument` for a null or misaligned pointer, or an output that meets another or an array
/// that it does not overwrite. The workspace is checked too if there is one, as `workspace_bytes` long.
void check_pointers(const spec::Pipeline& pipeline, const Footprint& footprint, const Bindings& bindings,
                    int64_t workspace_bytes = 0);

/// Whether the pointers are as aligned as the recipe asks. They always are for the generic variant.
bool accepts(const Recipe& recipe, const Bindings& bindings);
/// The same, and whether the sizes suit it too.
bool accepts(const Recipe& recipe, const Bindings& bindings, const SizeValues& sizes);

}  // namespace heddle::runtime
