#include "generator/fuse/room.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace heddle {
namespace {

constexpr int kMostTransformsInAKernel = 12;
constexpr int kMostStoresInAKernel = 16;
/// All stores together may take so many times what one may.
constexpr double kStoreAllowance = 3;
/// A value that is so many times smaller than another on its tile leaves most threads idle, and its own trip
/// through memory costs little.
constexpr double kMostGrowth = 8;
constexpr double kLeastRowBytes = 64;

double whole_elements(const FusedKernel& kernel, StepId step, const std::set<int>& axes) {
  double elements = 1;
  for (const int axis : axes) elements *= kernel.extent_at(step, axis).typical();
  return elements;
}

bool has_too_much_code(const FusedKernel& kernel) {
  double between = 0;
  double stores = 0;
  for (size_t segment = 0; segment < kernel.segments.size(); ++segment) {
    const double instructions = instructions_of(kernel.steps_of(kernel.segments[segment]));
    if (!kernel.has_transforms() || kernel.ends_in_store(segment)) {
      if (kernel.has_transforms() && instructions > kMostFusedInstructions) return true;
      stores += instructions;
    } else if (!kernel.is_root(segment)) {
      between += instructions;
    }
  }
  return between > kMostFusedInstructions || stores > kStoreAllowance * kMostFusedInstructions ||
         std::ranges::count(kernel.ports, true, &Port::is_store) > kMostStoresInAKernel ||
         std::ranges::count_if(kernel.steps, &Step::as<Step::Transform>) > kMostTransformsInAKernel;
}

/// How many times as many lines the largest transform has as the smallest, or how many times as many elements
/// a pull has as the largest transform.
double growth(const FusedKernel& kernel) {
  std::set<int> across = kernel.whole;
  std::vector<StepId> results;
  for (const Segment& segment : kernel.segments) {
    if (segment.kind != Segment::Kind::transform) continue;
    results.push_back(segment.spine.back());
    for (const Step& step : kernel.steps_of(segment).subspan(1))
      across.erase(segment.axes[step.as<Step::Transform>()->axis]);
  }
  double fewest_lines = HUGE_VAL;
  double most_lines = 1;
  double most_elements = 1;
  for (const StepId result : results) {
    fewest_lines = std::min(fewest_lines, whole_elements(kernel, result, across));
    most_lines = std::max(most_lines, whole_elements(kernel, result, across));
    most_elements = std::max(most_elements, whole_elements(kernel, result, kernel.whole));
  }
  double most = most_lines / fewest_lines;
  for (const Segment& segment : kernel.segments)
    most = std::max(most, whole_elements(kernel, segment.edge(), kernel.whole) / most_elements);
  return most;
}

/// How many of the last transform's elements a tile needs side by side, where it does not hold rows.
double least_columns(const FusedKernel& kernel) {
  const Segment& last =
      *std::find_if(kernel.segments.rbegin(), kernel.segments.rend(),
                    [](const Segment& segment) { return segment.kind == Segment::Kind::transform; });
  const Step& result = kernel.steps[last.spine.back()];
  double inner = 1;
  for (size_t axis = last.axes.size(); !kernel.whole.contains(last.axes[--axis]);)
    inner *= result.shape[axis].typical();
  return std::min(inner, kLeastRowBytes / bytes_of(result.dtype));
}

}  // namespace

double tile_bytes(const FusedKernel& kernel, const Target& target) {
  // Only complex values can cross shared memory in two halves.
  const double real_weight =
      std::max(static_cast<double>(target.block_capacity()) / target.block_shared_bytes, 1.0);
  const auto bytes_at = [&](StepId id, bool crosses) {
    const DType dtype = kernel.steps[id].dtype;
    return whole_elements(kernel, id, kernel.whole) * std::max(bytes_of(dtype), 4) *
           (crosses && !is_complex(dtype) ? real_weight : 1);
  };
  double most = 0;
  bool crosses = false;
  for (size_t number = kernel.segments.size(); number-- > 0;) {
    if (kernel.is_root(number) || kernel.ends_in_store(number)) continue;
    const Segment& segment = kernel.segments[number];
    const bool pulls = segment.kind == Segment::Kind::pull;
    double waiting = 0;
    for (const StepId id : kernel.waiting_during(number)) waiting += bytes_at(id, false);
    for (size_t i = segment.spine.size(); i-- > (pulls ? 0 : 1);)
      most = std::max(most, waiting + bytes_at(segment.spine[i], std::exchange(crosses, true)));
  }
  return most;
}

std::optional<std::string> obstacle(const FusedKernel& kernel, double bytes_apart, const Target& target) {
  if (has_too_much_code(kernel)) return kTooMuchCode;
  if (!kernel.has_transforms()) return std::nullopt;
  const auto capacity = static_cast<double>(target.block_capacity());
  const double bytes = tile_bytes(kernel, target);
  const double grown = growth(kernel);
  if (grown > kMostGrowth || (2 * grown >= kMostGrowth && 2 * bytes > capacity && bytes > bytes_apart))
    return "a small value is worked out once, for all that share it";
  if (bytes * least_columns(kernel) <= capacity ||
      (bytes <= bytes_apart && (bytes <= capacity || kernel.is_straight())))
    return std::nullopt;
  return "one tile for both would not fit on chip";
}

}  // namespace heddle
