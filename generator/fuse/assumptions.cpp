#include "generator/fuse/assumptions.hpp"

#include <numeric>

namespace heddle {
namespace {

/// Leaves room to round up to a whole tile.
constexpr int64_t kLargestFastSize = (int64_t{1} << 31) - (int64_t{1} << 20);
constexpr int64_t kLargestExtent = int64_t{1} << 48;

}  // namespace

Assumptions::Assumptions(const spec::Pipeline& pipeline, Variant variant)
    : variant_(variant), common_(pipeline.launch_sizes.begin(), pipeline.launch_sizes.end()) {
  for (const spec::Output& output : pipeline.outputs) {
    const std::set<std::string> names = element_count(output.shape).names();
    extents_.insert(names.begin(), names.end());
    std::erase_if(common_, [&](const std::string& name) { return !names.contains(name); });
  }
  for (const spec::Op& op : pipeline.ops) {
    const auto* reduce = std::get_if<spec::Reduce>(&op.action);
    for (const int axis : reduce ? reduce->axes : std::vector<int>())
      reduced_.merge(reduce->split[axis].names());
  }
  extents_.insert(reduced_.begin(), reduced_.end());
  if (variant == Variant::generic) return;
  for (const std::string& name : pipeline.launch_sizes) {
    requirements_[name] = {name, extents_.contains(name) ? 0 : -kLargestFastSize, kLargestFastSize};
  }
  std::vector<spec::Array> arrays{pipeline.input};
  arrays.insert(arrays.end(), pipeline.outputs.begin(), pipeline.outputs.end());
  arrays.insert(arrays.end(), pipeline.operands.begin(), pipeline.operands.end());
  for (const spec::Array& array : arrays) {
    if (array.strides.empty()) continue;
    for (const std::string& name : array.strides.back().names()) {
      if (!extents_.contains(name)) requirements_[name] = {name, 1, 1};
    }
  }
  for (const spec::Array& array : arrays) {
    const int bytes = bytes_of(array.planar ? component_of(array.dtype) : array.dtype);
    for (size_t axis = array.strides.size(); axis-- > 0;) assume_aligned(array.strides[axis] * bytes);
    assume_aligned(array.offset * bytes);
  }
}

void Assumptions::assume_aligned(const Size& bytes) {
  const Size known = rewritten(bytes);
  const std::set<std::string> names = known.names();
  if (!names.empty())
    requirements_[*names.begin()].multiple *= kWidestAccess / std::gcd(kWidestAccess, known.content());
}

Size Assumptions::rewritten(const Size& size) const {
  if (size.is_constant()) return size;
  return size.substitute([&](const std::string& name) {
    const bool is_extent = extents_.contains(name);
    const int64_t fewest = reduced_.contains(name) ? 0 : 1;
    const auto found = requirements_.find(name);
    if (found == requirements_.end())
      return Size::named(name, is_extent ? Range{fewest, kLargestExtent} : Range{});
    const auto& [_, least, most, multiple] = found->second;
    if (least == most) return Size(least);
    const Size named = Size::named(name, {is_extent ? fewest * multiple : least, most});
    return multiple == 1 ? named : floor_div(named, Size(multiple)) * multiple;
  });
}

void Assumptions::rewrite(Shape& sizes) const {
  for (Size& size : sizes) size = rewritten(size);
}

void Assumptions::rewrite(Array& array) const {
  rewrite(array.shape);
  rewrite(array.strides);
  array.offset = rewritten(array.offset);
  if (variant_ == Variant::fast) array.alignment = kWidestAccess;
}

void Assumptions::rewrite(View& view) const {
  rewrite(view.from);
  rewrite(view.to);
  if (auto* stride = std::get_if<View::Stride>(&view.action)) stride->start = rewritten(stride->start);
  if (auto* rotation = std::get_if<View::Rotate>(&view.action)) rotation->shift = rewritten(rotation->shift);
}

void Assumptions::apply(FusedKernel& kernel) const {
  rewrite(kernel.domain);
  for (Port& port : kernel.ports) rewrite(port.array);
  for (Step& step : kernel.steps) {
    rewrite(step.shape);
    if (auto* view = std::get_if<View>(&step.action)) rewrite(*view);
    if (auto* map = std::get_if<Step::Map>(&step.action)) {
      for (SpecAxis& axis : map->axes) {
        axis.extent = rewritten(axis.extent);
        rewrite(axis.weights);
      }
    }
    if (auto* rank = std::get_if<Step::Rank>(&step.action)) rewrite(rank->weights);
  }
}

Size Assumptions::has_work(const FusedKernel& kernel) const {
  Size all_positive = 1;
  // A sum of no terms has a result too.
  Shape kept = kernel.domain;
  for (const int axis : kernel.looped) kept[axis] = 1;
  for (const std::string& name : element_count(kept).names()) {
    if (!common_.contains(name)) all_positive = all_positive * min(Size::named(name), 1);
  }
  return all_positive;
}

void Assumptions::state(Recipe& recipe) const {
  if (variant_ == Variant::fast) recipe.pointer_alignment = kWidestAccess;
  for (const auto& entry : requirements_) recipe.size_requirements.push_back(entry.second);
}

}  // namespace heddle
