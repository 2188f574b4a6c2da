#include "runtime/launch/checks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/collision.hpp"
#include "generator/spec/limits.hpp"
#include "generator/support/check.hpp"

namespace heddle::runtime {
namespace {

using Wide = __int128_t;
using Planes = Bindings::Planes;

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<const Values&...> format, const Values&... values) {
  throw Error(ErrorKind::invalid_argument, fmt::format(format, values...));
}

std::string describe(const spec::Array& array) {
  return array.name == "input" || array.name == "output" ? "the " + array.name
                                                         : "operand '" + array.name + "'";
}

int unit_bytes(const spec::Array& array) { return bytes_of(array.dtype) / (array.planar ? 2 : 1); }

std::vector<int64_t> evaluate(const std::vector<Size>& sizes, const SizeValues& values) {
  std::vector<int64_t> numbers(sizes.size());
  std::ranges::transform(sizes, numbers.begin(), [&](const Size& size) { return size.evaluate(values); });
  return numbers;
}

void check_names(const spec::Pipeline& pipeline, const SizeValues& sizes) {
  for (const auto& given : sizes) {
    if (std::ranges::binary_search(pipeline.launch_sizes, given.first)) continue;
    refuse("the plan takes no size '{}' at launch", given.first);
  }
  for (const std::string& name : pipeline.launch_sizes) {
    if (!sizes.contains(name)) refuse("size '{}' is missing: give it at launch, or fix it in the plan", name);
  }
}

void check_shape(const Shape& shape, const SizeValues& sizes, const std::string& owner) {
  for (const Size& extent : shape) {
    for (const std::string& name : extent.names()) {
      if (sizes.at(name) < 0) refuse("size '{}' is an extent, and cannot be {}", name, sizes.at(name));
    }
  }
  Wide count = 1;
  for (const int64_t extent : evaluate(shape, sizes))
    count = std::min<Wide>(count * extent, spec::kMaxElements + 1);
  if (count > spec::kMaxElements) refuse("with these sizes {} passes the limit of 2^48 elements", owner);
}

ByteRange range_of(const spec::Array& array, const SizeValues& sizes) {
  check_shape(array.shape, sizes, describe(array));
  const std::vector<int64_t> shape = evaluate(array.shape, sizes);
  if (std::ranges::count(shape, 0) > 0) return {};
  Wide lowest = array.offset.evaluate(sizes);
  Wide highest = lowest;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Wide span = static_cast<Wide>(shape[axis] - 1) * array.strides[axis].evaluate(sizes);
    (span < 0 ? lowest : highest) += span;
  }
  if (lowest < -spec::kMaxReach || highest > spec::kMaxReach) {
    refuse("with these sizes {} reaches more than 2^58 elements from its pointer", describe(array));
  }
  return {static_cast<int64_t>(lowest) * unit_bytes(array),
          static_cast<int64_t>(highest + 1) * unit_bytes(array)};
}

Wide address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

bool is_aligned(const void* pointer, int bytes) { return reinterpret_cast<uintptr_t>(pointer) % bytes == 0; }

/// An array as one launch places it.
struct Placed {
  const Planes& planes;
  ByteRange range;

  [[nodiscard]] bool meets(const Placed& other) const {
    if (range.empty() || other.range.empty()) return false;
    for (const void* mine : planes) {
      for (const void* theirs : other.planes) {
        if (mine != nullptr && theirs != nullptr &&
            address(mine) + range.begin < address(theirs) + other.range.end &&
            address(theirs) + other.range.begin < address(mine) + range.end) {
          return true;
        }
      }
    }
    return false;
  }
};

void check_array(const spec::Array& array, const Placed& placed) {
  if (placed.range.empty()) return;
  const Planes& planes = placed.planes;
  if (planes[0] == nullptr) refuse("the pointer to {} is null", describe(array));
  if (array.planar && planes[1] == nullptr) {
    refuse("{} is planar, and the pointer to its imaginary parts is null", describe(array));
  }
  if (!array.planar && planes[1] != nullptr)
    refuse("{} is not planar, and takes one pointer", describe(array));
  if (!is_aligned(planes[0], unit_bytes(array)) || !is_aligned(planes[1], unit_bytes(array))) {
    refuse("the pointer to {} is not aligned to its elements of {} bytes", describe(array),
           unit_bytes(array));
  }
}

/// The two planes may interleave, so their distance is searched as one more axis.
void check_output_planes(const spec::Array& output, const Footprint& footprint, const Planes& planes) {
  if (!output.planar || !Placed{{planes[0]}, footprint.output}.meets({{planes[1]}, footprint.output})) return;
  std::vector<int64_t> shape = footprint.output_shape;
  std::vector<int64_t> strides = footprint.output_strides;
  shape.push_back(2);
  strides.push_back(static_cast<int64_t>(address(planes[1]) - address(planes[0])) / unit_bytes(output));
  if (spec::find_collision(shape, strides)) refuse("the output's real and imaginary parts overlap");
}

}  // namespace

Footprint check_sizes(const spec::Pipeline& pipeline, const SizeValues& sizes) {
  check_names(pipeline, sizes);
  Footprint footprint{.input = range_of(pipeline.input, sizes)};
  for (const spec::Array& operand : pipeline.operands) footprint.operands.push_back(range_of(operand, sizes));
  for (const spec::Op& op : pipeline.ops) check_shape(op.shape, sizes, "the result of " + op.name);
  footprint.output = range_of(pipeline.output, sizes);
  footprint.output_shape = evaluate(pipeline.output.shape, sizes);
  if (footprint.output.empty()) return footprint;
  footprint.output_strides = evaluate(pipeline.output.strides, sizes);
  if (const auto collision = spec::find_collision(footprint.output_shape, footprint.output_strides)) {
    refuse("the output's strides are refused: {}", collision->describe());
  }
  return footprint;
}

void check_pointers(const spec::Pipeline& pipeline, const Footprint& footprint, const Bindings& bindings,
                    int64_t workspace_bytes) {
  ensure(bindings.operands.size() == pipeline.operands.size(), "every operand is bound");
  const Planes scratch{bindings.workspace};
  const Placed workspace{scratch, {0, workspace_bytes}};
  const Placed output{bindings.output, footprint.output};
  const auto check_read = [&](const spec::Array& array, const Placed& placed, bool may_meet_output) {
    check_array(array, placed);
    if (placed.meets(workspace)) refuse("the workspace overlaps {}", describe(array));
    if (may_meet_output || !placed.meets(output)) return;
    refuse("the output overlaps {}{}", describe(array),
           &array == &pipeline.input ? "; if that is meant, put \"in_place\": true in the spec" : "");
  };

  check_array(pipeline.output, output);
  check_output_planes(pipeline.output, footprint, bindings.output);
  check_read(pipeline.input, {bindings.input, footprint.input}, pipeline.in_place);
  for (size_t i = 0; i < pipeline.operands.size(); ++i) {
    check_read(pipeline.operands[i], {bindings.operands[i], footprint.operands[i]}, false);
  }
  if (pipeline.in_place && bindings.input != bindings.output) {
    refuse("the plan is in place, so the input and the output must be one pointer");
  }
  if (output.meets(workspace)) refuse("the workspace overlaps the output");
  if (workspace_bytes > 0 && !is_aligned(bindings.workspace, 16))
    refuse("the workspace is not aligned to 16 bytes");
}

bool accepts(const Recipe& recipe, const Bindings& bindings) {
  const auto aligned = [&](const Planes& planes) {
    return is_aligned(planes[0], recipe.pointer_alignment) && is_aligned(planes[1], recipe.pointer_alignment);
  };
  return aligned(bindings.input) && aligned(bindings.output) &&
         std::ranges::all_of(bindings.operands, aligned);
}

bool accepts(const Recipe& recipe, const Bindings& bindings, const SizeValues& sizes) {
  return accepts(recipe, bindings) && recipe.accepts(sizes);
}

}  // namespace heddle::runtime
