#include "runtime/launch/checks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/collision.hpp"
#include "generator/spec/graph.hpp"
#include "generator/spec/limits.hpp"
#include "generator/support/check.hpp"

namespace heddle::runtime {
namespace {

using Wide = __int128_t;
using Planes = Bindings::Planes;

std::vector<int64_t> evaluate(const std::vector<Size>& sizes, const SizeValues& values) {
  std::vector<int64_t> numbers(sizes.size());
  std::ranges::transform(sizes, numbers.begin(), [&](const Size& size) { return size.evaluate(values); });
  return numbers;
}

void check_names(const spec::Pipeline& pipeline, const SizeValues& sizes) {
  for (const auto& given : sizes) {
    if (std::ranges::binary_search(pipeline.launch_sizes, given.first)) continue;
    refuse(fmt::format("the plan takes no size '{}' at launch", given.first));
  }
  for (const std::string& name : pipeline.launch_sizes) {
    if (!sizes.contains(name))
      refuse(fmt::format("size '{}' is missing: give it at launch, or fix it in the plan", name));
  }
}

void check_factors(const Shape& shape, const SizeValues& sizes) {
  for (const Size& extent : shape) {
    if (!extent.is_monomial()) continue;
    for (const std::string& name : extent.names()) {
      if (sizes.at(name) < 0)
        refuse(fmt::format("size '{}' is an extent, and cannot be {}", name, sizes.at(name)));
    }
  }
}

void check_conditions(const spec::Pipeline& pipeline, const SizeValues& sizes) {
  for (spec::ValueId value = 0; value < pipeline.array_count(); ++value)
    check_factors(pipeline.shape_of(value), sizes);
  for (const auto& [size, least, complaint] : pipeline.conditions) {
    if (size.evaluate(sizes) < least) refuse(fmt::format("{}{}", complaint, size.given(sizes)));
  }
}

void check_shape(const Shape& shape, const SizeValues& sizes, const std::string& owner) {
  check_factors(shape, sizes);
  Wide count = 1;
  for (const int64_t extent : evaluate(shape, sizes)) {
    if (extent < 0)
      refuse(fmt::format("with these sizes {} has a negative extent in {}", owner, to_string(shape)));
    count = std::min<Wide>(count * extent, spec::kMaxElements + 1);
  }
  if (count > spec::kMaxElements)
    refuse(fmt::format("with these sizes {} passes the limit of 2^48 elements", owner));
}

void check_reduced_extents(const spec::Op& op, const SizeValues& sizes) {
  const auto* reduce = std::get_if<spec::Reduce>(&op.action);
  if (reduce == nullptr || reduce->adds()) return;
  for (const int axis : reduce->axes) {
    if (reduce->split[axis].evaluate(sizes) != 0) continue;
    refuse(fmt::format(
        "ops[{}] reduces an extent of '{}', which is 0 with these sizes, and no elements have no maximum or "
        "minimum",
        op.position, reduce->split[axis].spelling()));
  }
}

/// `Described` is the kind of array that `describe` is to take it for.
template <class Described>
ByteRange range_of(const Described& array, const SizeValues& sizes) {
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
    refuse(
        fmt::format("with these sizes {} reaches more than 2^58 elements from its pointer", describe(array)));
  }
  return {static_cast<int64_t>(lowest) * array.plane_bytes(),
          static_cast<int64_t>(highest + 1) * array.plane_bytes()};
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

template <class Described>
void check_array(const Described& array, const Placed& placed) {
  if (placed.range.empty()) return;
  const Planes& planes = placed.planes;
  if (planes[0] == nullptr) refuse(fmt::format("the pointer to {} is null", describe(array)));
  if (array.planar && planes[1] == nullptr) {
    refuse(fmt::format("{} is planar, and the pointer to its imaginary parts is null", describe(array)));
  }
  if (!array.planar && planes[1] != nullptr)
    refuse(fmt::format("{} is not planar, and takes one pointer", describe(array)));
  if (!is_aligned(planes[0], array.plane_bytes()) || !is_aligned(planes[1], array.plane_bytes())) {
    refuse(fmt::format("the pointer to {} is not aligned to its elements of {} bytes", describe(array),
                       array.plane_bytes()));
  }
}

/// The two planes may interleave, so their distance is searched as one more axis.
void check_output_planes(const spec::Output& output, const OutputFootprint& footprint, const Planes& planes) {
  if (!output.planar || !Placed{{planes[0]}, footprint.range}.meets({{planes[1]}, footprint.range})) return;
  std::vector<int64_t> shape = footprint.shape;
  std::vector<int64_t> strides = footprint.strides;
  shape.push_back(2);
  strides.push_back(static_cast<int64_t>(address(planes[1]) - address(planes[0])) / output.plane_bytes());
  if (spec::find_collision(shape, strides))
    refuse(fmt::format("{}'s real and imaginary parts overlap", describe(output)));
}

OutputFootprint footprint_of(const spec::Output& output, const SizeValues& sizes) {
  OutputFootprint footprint{range_of(output, sizes), evaluate(output.shape, sizes)};
  if (footprint.range.empty()) return footprint;
  footprint.strides = evaluate(output.strides, sizes);
  if (const auto collision = spec::find_collision(footprint.shape, footprint.strides))
    refuse(fmt::format("{}'s strides are refused: {}", describe(output), collision->describe()));
  return footprint;
}

[[noreturn]] void refuse_overlap(const spec::Pipeline& pipeline, const spec::Output& output,
                                 spec::ValueId value) {
  const spec::Array& array = pipeline.array(value);
  std::string advice;
  if (pipeline.has_named_outputs && !output.overwrites) {
    advice = fmt::format(R"(; if that is meant, give it "overwrites": "{}" in the spec)", array.name);
  } else if (!pipeline.has_named_outputs && value == spec::kInput) {
    advice = R"(; if that is meant, put "in_place": true in the spec)";
  }
  refuse(fmt::format("{} overlaps {}{}", describe(output), describe(array), advice));
}

/// Holds the output `k` against the arrays that are read, and the outputs before it.
void check_overlaps(const spec::Pipeline& pipeline, const Footprint& footprint, const Bindings& bindings,
                    size_t k) {
  const spec::Output& output = pipeline.outputs[k];
  const Placed placed{bindings.outputs[k], footprint.outputs[k].range};
  for (spec::ValueId value = 0; value < pipeline.array_count(); ++value) {
    if (output.overwrites != value && placed.meets({bindings.array(value), footprint.arrays[value]}))
      refuse_overlap(pipeline, output, value);
  }
  for (size_t other = 0; other < k; ++other) {
    if (placed.meets({bindings.outputs[other], footprint.outputs[other].range}))
      refuse(fmt::format("{} overlaps {}", describe(output), describe(pipeline.outputs[other])));
  }
  if (!output.overwrites || bindings.array(*output.overwrites) == placed.planes) return;
  if (pipeline.is_in_place()) refuse("the plan is in place, so the input and the output must be one pointer");
  refuse(fmt::format("{} overwrites {}, so they must be one pointer", describe(output),
                     describe(pipeline.array(*output.overwrites))));
}

}  // namespace

std::string describe(const spec::Array& array) {
  return array.name == "input" ? "the input" : "operand '" + array.name + "'";
}

std::string describe(const spec::Output& output) {
  return output.name == "output" ? "the output" : "output '" + output.name + "'";
}

Footprint check_sizes(const spec::Pipeline& pipeline, const SizeValues& sizes) {
  check_names(pipeline, sizes);
  check_conditions(pipeline, sizes);
  Footprint footprint;
  for (spec::ValueId value = 0; value < pipeline.array_count(); ++value)
    footprint.arrays.push_back(range_of(pipeline.array(value), sizes));
  for (const spec::Op& op : pipeline.ops) {
    check_shape(op.shape, sizes, "the result of " + op.name);
    check_reduced_extents(op, sizes);
  }
  for (const spec::Output& output : pipeline.outputs)
    footprint.outputs.push_back(footprint_of(output, sizes));
  return footprint;
}

void check_pointers(const spec::Pipeline& pipeline, const Footprint& footprint, const Bindings& bindings,
                    int64_t workspace_bytes) {
  ensure(bindings.operands.size() == pipeline.operands.size() &&
             bindings.outputs.size() == pipeline.outputs.size(),
         "every operand and output is bound");
  const Planes scratch{bindings.workspace};
  const Placed workspace{scratch, {0, workspace_bytes}};
  for (size_t k = 0; k < pipeline.outputs.size(); ++k) {
    check_array(pipeline.outputs[k], {bindings.outputs[k], footprint.outputs[k].range});
    check_output_planes(pipeline.outputs[k], footprint.outputs[k], bindings.outputs[k]);
  }
  for (spec::ValueId value = 0; value < pipeline.array_count(); ++value) {
    const Placed placed{bindings.array(value), footprint.arrays[value]};
    if (placed.planes == Planes{} && !spec::needed_values(pipeline)[value]) continue;
    check_array(pipeline.array(value), placed);
    if (placed.meets(workspace))
      refuse(fmt::format("the workspace overlaps {}", describe(pipeline.array(value))));
  }
  for (size_t k = 0; k < pipeline.outputs.size(); ++k) {
    check_overlaps(pipeline, footprint, bindings, k);
    if (workspace.meets({bindings.outputs[k], footprint.outputs[k].range}))
      refuse(fmt::format("the workspace overlaps {}", describe(pipeline.outputs[k])));
  }
  if (workspace_bytes > 0 && !is_aligned(bindings.workspace, 16))
    refuse("the workspace is not aligned to 16 bytes");
}

bool accepts(const Recipe& recipe, const Bindings& bindings) {
  const auto aligned = [&](const Planes& planes) {
    return is_aligned(planes[0], recipe.pointer_alignment) && is_aligned(planes[1], recipe.pointer_alignment);
  };
  return aligned(bindings.input) && std::ranges::all_of(bindings.outputs, aligned) &&
         std::ranges::all_of(bindings.operands, aligned);
}

bool accepts(const Recipe& recipe, const Bindings& bindings, const SizeValues& sizes) {
  return accepts(recipe, bindings) && recipe.accepts(sizes);
}

}  // namespace heddle::runtime
