#include "generator/fuse/assumptions.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "generator/spec/limits.hpp"

namespace heddle {
namespace {

/// To round up to a whole one.
constexpr int64_t kRoomForTile = int64_t{1} << 20;
constexpr int64_t kLargestFastSize = (int64_t{1} << 31) - kRoomForTile;

}  // namespace

Assumptions::Assumptions(const spec::Pipeline& pipeline, Variant variant)
    : variant_(variant),
      lengths_(pipeline),
      common_(pipeline.launch_sizes.begin(), pipeline.launch_sizes.end()) {
  for (const spec::Output& output : pipeline.outputs) {
    const std::set<std::string> names = element_count(output.shape).names();
    std::ranges::set_difference(names, lengths_.names, std::inserter(extents_, extents_.end()));
    std::erase_if(common_, [&](const std::string& name) { return !names.contains(name); });
  }
  for (spec::ValueId value = 0; value < pipeline.value_count(); ++value) {
    for (const Size& extent : pipeline.shape_of(value)) {
      if (extent.is_monomial())
        std::ranges::set_intersection(extent.names(), lengths_.names,
                                      std::inserter(naturals_, naturals_.end()));
    }
  }
  if (variant == Variant::generic) return;
  for (const std::string& name : pipeline.launch_sizes) {
    requirements_[name] = {name, extents_.contains(name) ? 0 : -kLargestFastSize, kLargestFastSize};
  }
  limit_lengths();
  std::vector<spec::Array> arrays{pipeline.input};
  arrays.insert(arrays.end(), pipeline.outputs.begin(), pipeline.outputs.end());
  arrays.insert(arrays.end(), pipeline.operands.begin(), pipeline.operands.end());
  for (const spec::Array& array : arrays) {
    if (array.strides.empty()) continue;
    for (const std::string& name : array.strides.back().names()) {
      if (!extents_.contains(name) && !lengths_.names.contains(name)) requirements_[name] = {name, 1, 1};
    }
  }
  for (const spec::Array& array : arrays) {
    const int bytes = array.plane_bytes();
    for (size_t axis = array.strides.size(); axis-- > 0;) assume_aligned(array.strides[axis] * bytes);
    assume_aligned(array.offset * bytes);
  }
  if (lengths_.names.empty()) return;
  for (const Size& bytes : lengths_.row_cuts) assume_aligned(bytes);
  for (auto& entry : requirements_) {
    if (entry.second.multiple > 1) round_multiples_[entry.first] = std::exchange(entry.second.multiple, 1);
  }
}

/// Takes the highest of a few limits that leaves as many coordinates in 32 bits as the lowest would.
void Assumptions::limit_lengths() {
  constexpr int64_t kLowestLimit = kLargestFastSize / 8;
  const auto narrow_under = [&](int64_t limit) {
    for (const std::string& name : lengths_.names)
      requirements_[name] = {name, naturals_.contains(name) ? 0 : -limit, limit};
    const auto is_narrow = [&](const Size& reach) {
      return (rewritten(reach).range() + Range{0, kRoomForTile / 2}).fits_32_bits();
    };
    return std::ranges::count_if(lengths_.reaches, is_narrow);
  };
  const auto most = narrow_under(kLowestLimit);
  for (int64_t limit = kLargestFastSize; narrow_under(limit) < most;) limit /= 2;
}

/// Any one factor of a monomial will do. Elsewhere all names must be round, and even that may not help.
void Assumptions::assume_aligned(const Size& bytes) {
  const std::map<std::string, SizeRequirement> before = requirements_;
  for (const Size::Term& term : bytes.terms()) {
    for (const std::string& name : rewritten(Size(term)).names()) {
      int64_t& multiple = requirements_[name].multiple;
      const int64_t wanted = kWidestAccess / std::gcd(kWidestAccess, term.coefficient);
      const int64_t missing = kWidestAccess / std::gcd(kWidestAccess, rewritten(Size(term)).content());
      if (missing > 1) multiple = Size(term).is_monomial() ? multiple * missing : std::max(multiple, wanted);
    }
  }
  if (rewritten(bytes).content() % kWidestAccess != 0) requirements_ = before;
}

std::optional<Assumptions> Assumptions::with_round_sizes() const {
  if (round_multiples_.empty()) return std::nullopt;
  Assumptions round = *this;
  for (const auto& [name, multiple] : round_multiples_) round.requirements_[name].multiple = multiple;
  return round;
}

Assumptions Assumptions::guessing(SizeValues guesses) const {
  Assumptions same = *this;
  same.guesses_ = std::move(guesses);
  return same;
}

Size Assumptions::sizes_are_round() const {
  Size remainders = 0;
  for (const auto& entry : requirements_)
    remainders = remainders + floor_mod(Size::named(entry.first), Size(entry.second.multiple));
  return 1 - min(remainders, 1);
}

Size Assumptions::rewritten(const Size& size) const {
  if (size.is_constant()) return size;
  const auto as_assumed = [&](const std::string& name) {
    const bool is_extent = extents_.contains(name);
    const auto found = requirements_.find(name);
    if (found == requirements_.end()) {
      return Size::named(name, is_extent ? Range{1, spec::kMaxElements}
                                         : Range{.least = naturals_.contains(name) ? 0 : -Range::kLimit});
    }
    const auto& [_, least, most, multiple] = found->second;
    if (least == most) return Size(least);
    const Size named = Size::named(name, {is_extent ? multiple : least, most});
    return multiple == 1 ? named : floor_div(named, Size(multiple)) * multiple;
  };
  return size.substitute(as_assumed).guessing(guesses_);
}

void Assumptions::rewrite(Shape& sizes) const {
  for (Size& size : sizes) size = rewritten(size);
}

void Assumptions::rewrite(Array& array) const {
  array.has_length = lengths_.appear_in(element_count(array.shape));
  rewrite(array.shape);
  rewrite(array.strides);
  array.offset = rewritten(array.offset);
  if (variant_ == Variant::fast) array.alignment = kWidestAccess;
}

void Assumptions::rewrite(View& view) const {
  rewrite(view.from);
  rewrite(view.to);
  if (Size* displacement = displacement_of(view)) *displacement = rewritten(*displacement);
}

void Assumptions::apply(FusedKernel& kernel) const {
  kernel.guesses = guesses_;
  rewrite(kernel.domain);
  for (Port& port : kernel.ports) rewrite(port.array);
  for (Step& step : kernel.steps) {
    rewrite(step.shape);
    if (auto* view = std::get_if<View>(&step.action)) rewrite(*view);
    if (auto* joined = std::get_if<Step::Concatenate>(&step.action)) rewrite(joined->ends);
    if (auto* map = std::get_if<Step::Map>(&step.action)) {
      for (SpecAxis& axis : map->axes) {
        axis.extent = rewritten(axis.extent);
        rewrite(axis.weights);
      }
    }
    if (auto* key = std::get_if<Step::Key>(&step.action)) rewrite(key->weights);
  }
}

Size Assumptions::has_work(const FusedKernel& kernel) const {
  Size all_positive = 1;
  // A sum of no terms has a result too.
  Shape kept = kernel.domain;
  for (const int axis : kernel.looped) kept[axis] = 1;
  for (const std::string& name : element_count(kept).names()) {
    if (!common_.contains(name) && !lengths_.names.contains(name))
      all_positive = all_positive * min(Size::named(name), 1);
  }
  for (const Size& extent : kept) {
    if (lengths_.appear_in(extent)) all_positive = all_positive * min(extent, 1);
  }
  return all_positive;
}

void Assumptions::state(Recipe& recipe) const {
  if (variant_ == Variant::fast) recipe.pointer_alignment = kWidestAccess;
  for (const auto& entry : requirements_) recipe.size_requirements.push_back(entry.second);
}

}  // namespace heddle
