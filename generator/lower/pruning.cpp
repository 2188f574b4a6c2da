#include "generator/lower/pruning.hpp"

#include <algorithm>

namespace heddle {
namespace {

/// The largest fractions of an axis for which taking it alone pays. A real plane takes only one trip without
/// it.
constexpr double kMostComplexFraction = 0.76;
constexpr double kMostRealFraction = 0.5;

/// An axis of length 1 takes no trip, so it does not count among a plane's axes.
bool is_large_plane(const spec::Transform& transform, DType precision, const Target& target) {
  return std::ssize(transform.lengths) - std::ranges::count(transform.lengths, 1) > 1 &&
         !target.fits_block({transform.lengths.begin(), transform.lengths.end()},
                            transform.real ? precision : complex_of(precision));
}

LoneAxis with_lone_axis(const spec::Transform& transform, size_t listed) {
  LoneAxis both{{{transform.axes[listed]}, {transform.lengths[listed]}, transform.inverse}, transform};
  both.alone.real = transform.real;
  both.others.real = both.others.conjugates = false;
  both.others.axes.erase(both.others.axes.begin() + listed);
  both.others.lengths.erase(both.others.lengths.begin() + listed);
  return both;
}

/// Whether the bins that are left along the axis keep their coordinates.
bool only_crops_end(const spec::Op* view, int axis) {
  if (const auto* slice = std::get_if<spec::Slice>(&view->action))
    return slice->axis != axis || (slice->start == 0 && slice->step == 1);
  if (const auto* roll = std::get_if<spec::Roll>(&view->action))
    return std::ranges::count(roll->axes, axis) == 0;
  return std::ranges::count(std::get<spec::Flip>(view->action).axes, axis) == 0;
}

}  // namespace

std::optional<LoneAxis> lone_axis_for_crop(const spec::Op& op, const std::vector<const spec::Op*>& views,
                                           DType precision, const Target& target) {
  const auto& transform = std::get<spec::Transform>(op.action);
  if (views.empty() || !is_large_plane(transform, precision, target)) return std::nullopt;
  const auto kept_of = [&](int axis) {
    return views.back()->shape[axis].typical() / op.shape[axis].typical();
  };
  if (!transform.real) {
    const auto least = std::ranges::min_element(transform.axes.rbegin(), transform.axes.rend(), {}, kept_of);
    if (kept_of(*least) > kMostComplexFraction) return std::nullopt;
    return with_lone_axis(transform, transform.axes.rend() - least - 1);
  }
  // The end bins are made real last, by their coordinates.
  const int halved = transform.axes.back();
  if (transform.inverse || transform.conjugates || kept_of(halved) > kMostRealFraction ||
      !std::ranges::all_of(views, [&](const spec::Op* view) { return only_crops_end(view, halved); }))
    return std::nullopt;
  return with_lone_axis(transform, transform.axes.size() - 1);
}

std::optional<LoneAxis> lone_axis_for_pad(const spec::Transform& transform, const Shape& given,
                                          DType precision, const Target& target) {
  if (!transform.real || !transform.inverse || !is_large_plane(transform, precision, target) ||
      given[transform.axes.back()].typical() >
          kMostRealFraction * static_cast<double>(transform.lengths.back() / 2 + 1))
    return std::nullopt;
  return with_lone_axis(transform, transform.axes.size() - 1);
}

}  // namespace heddle
