#include "generator/fuse/room.hpp"

#include "generator/fuse/strides.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace heddle {
namespace {

constexpr int kMostAnchorsInAKernel = 12;
constexpr int kMostStoresInAKernel = 16;
/// All stores together may take so many times what one may.
constexpr double kStoreAllowance = 3;
/// A value that is so many times smaller than another on its tile leaves most threads idle, and its own trip
/// through memory costs little.
constexpr double kMostGrowth = 8;
constexpr double kLeastRowBytes = 64;
/// A thread that holds a patch of results has code for so many terms of each, and must loop over more.
constexpr double kMostUnrolledTerms = 64;
constexpr const char* kSmallValue = "a small value is worked out once, for all that share it";
constexpr const char* kOwnTiles = "a reduction's terms share their loads better in tiles of their own";
constexpr const char* kNoRoom = "one tile for both would not fit on chip";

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
         std::ranges::count_if(kernel.steps, is_anchor) > kMostAnchorsInAKernel;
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

/// How many elements of the last transform, or else of the first reduction, a tile needs side by side, where
/// it does not hold rows.
double least_columns(const FusedKernel& kernel) {
  const auto last = std::ranges::find(kernel.segments.rbegin(), kernel.segments.rend(),
                                      Segment::Kind::transform, &Segment::kind);
  const bool has_transform = last != kernel.segments.rend();
  const Segment& segment =
      has_transform ? *last : *std::ranges::find(kernel.segments, Segment::Kind::reduce, &Segment::kind);
  const Step& step = kernel.steps[has_transform ? segment.spine.back() : segment.edge()];
  double inner = 1;
  for (size_t axis = segment.axes.size(); axis-- > 0 && !kernel.whole.contains(segment.axes[axis]);)
    inner *= step.shape[axis].typical();
  return std::min(inner, kLeastRowBytes / bytes_of(step.dtype));
}

/// Whether neighbours in a tile's lines are stored to different sectors.
bool scatters(const FusedKernel& kernel, PortId port) {
  if (!kernel.ports[port].is_store || kernel.is_result(port)) return false;
  const Pattern pattern = pattern_of(kernel, port);
  return std::ranges::all_of(kernel.whole, [&](int axis) {
    return std::abs(fastest_stride(pattern[axis]).typical()) >= kSectorBytes;
  });
}

/// A loop is shared among teams for all of its reductions or for none. One that combines parts does nothing
/// else, since it learns only later how many there are.
bool has_fitting_loop(const FusedKernel& kernel) {
  std::set<Step::Reduce::Role> in_loop;
  std::set<Step::Reduce::Role> on_tile;
  for (size_t number = 0; number < kernel.segments.size(); ++number) {
    const Segment& segment = kernel.segments[number];
    if (segment.kind == Segment::Kind::reduce)
      (kernel.accumulates(number) ? in_loop : on_tile)
          .insert(kernel.steps[segment.spine.back()].as<Step::Reduce>()->role);
  }
  using enum Step::Reduce::Role;
  return in_loop.size() <= 1 && !on_tile.contains(final) && (in_loop.empty() || !on_tile.contains(partial)) &&
         (!in_loop.contains(final) || kernel.whole.empty());
}

std::optional<std::string> obstacle_to_reductions(const FusedKernel& kernel, const Target& target) {
  for (size_t number = 1; number < kernel.segments.size(); ++number) {
    if (kernel.is_root(number)) return "it has no tile in common with it";
  }
  const double terms = whole_elements(kernel, kernel.segments.front().edge(), kernel.whole);
  if (terms > kMostUnrolledTerms && multiplies_matrices(kernel)) return kOwnTiles;
  for (const Segment& segment : kernel.segments) {
    if (whole_elements(kernel, segment.edge(), kernel.whole) > kMostGrowth * terms) return kSmallValue;
  }
  // Any value may have to cross shared memory, and all are in registers beside as much else.
  const double room =
      static_cast<double>(std::min<int64_t>(target.exchange_bytes(), target.processor_registers * 2));
  if (tile_bytes(kernel, target) * least_columns(kernel) > room) return kNoRoom;
  return std::nullopt;
}

}  // namespace

bool multiplies_matrices(const FusedKernel& kernel) {
  constexpr double kMostShare = 0.125;
  for (size_t number = 0; number < kernel.segments.size(); ++number) {
    const std::optional<size_t> next = kernel.successor_of(number);
    if (!kernel.is_root(number) || !next || kernel.segments[*next].kind != Segment::Kind::reduce) continue;
    bool all_repeat = true;
    for (PortId port = 0; port < kernel.ports.size(); ++port)
      all_repeat =
          all_repeat && (kernel.ports[port].segment != number || kernel.distinct_share(port) <= kMostShare);
    if (all_repeat) return true;
  }
  return false;
}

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
  double totals = 0;
  bool crosses = false;
  for (size_t number = kernel.segments.size(); number-- > 0;) {
    if (kernel.is_root(number) || kernel.ends_in_store(number)) continue;
    const Segment& segment = kernel.segments[number];
    const bool holds_edge = segment.kind == Segment::Kind::pull || segment.kind == Segment::Kind::reduce;
    if (kernel.accumulates(number)) totals += bytes_at(segment.spine.back(), false);
    double waiting = 0;
    for (const StepId id : kernel.waiting_during(number)) waiting += bytes_at(id, false);
    for (size_t i = segment.spine.size(); i-- > (holds_edge ? 0 : 1);)
      most = std::max(most, waiting + bytes_at(segment.spine[i], std::exchange(crosses, true)));
  }
  return most + totals;
}

std::optional<std::string> obstacle(const FusedKernel& kernel, double bytes_apart, const Target& target) {
  if (has_too_much_code(kernel)) return kTooMuchCode;
  if (!has_fitting_loop(kernel)) return kOtherLoop;
  if (!kernel.has_transforms())
    return kernel.has_reductions() ? obstacle_to_reductions(kernel, target) : std::nullopt;
  if (multiplies_matrices(kernel)) return kOwnTiles;
  const auto capacity = static_cast<double>(target.block_capacity());
  const double bytes = tile_bytes(kernel, target);
  const double grown = growth(kernel);
  if (grown > kMostGrowth || (2 * grown >= kMostGrowth && 2 * bytes > capacity && bytes > bytes_apart))
    return kSmallValue;
  for (PortId port = kStore; bytes > capacity && port < kernel.steering; ++port) {
    if (scatters(kernel, port)) return "a tile has no room for the rows of the output";
  }
  if (bytes * least_columns(kernel) <= capacity ||
      (bytes <= bytes_apart && (bytes <= capacity || kernel.is_straight())))
    return std::nullopt;
  return kNoRoom;
}

}  // namespace heddle
