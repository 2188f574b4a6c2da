#include "generator/lower/pruning.hpp"

#include <algorithm>

namespace heddle {
namespace {

/// The largest shares of an axis for which a split pays. A real plane takes only one trip without it.
constexpr double kMostComplexShare = 0.76;
constexpr double kMostRealShare = 0.5;

bool exceeds_block(const spec::Transform& transform, DType precision, const Target& target) {
  double bytes = bytes_of(transform.real ? precision : complex_of(precision));
  for (const int64_t length : transform.lengths) bytes *= static_cast<double>(length);
  return transform.axes.size() > 1 && bytes > static_cast<double>(target.block_capacity());
}

SplitTransform split_at(const spec::Transform& transform, size_t listed) {
  SplitTransform split{{{transform.axes[listed]}, {transform.lengths[listed]}, transform.inverse}, transform};
  split.alone.real = transform.real;
  split.others.real = split.others.conjugates = false;
  split.others.axes.erase(split.others.axes.begin() + listed);
  split.others.lengths.erase(split.others.lengths.begin() + listed);
  return split;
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

std::optional<SplitTransform> split_for_crop(const spec::Op& op, const std::vector<const spec::Op*>& views,
                                             DType precision, const Target& target) {
  const auto& transform = std::get<spec::Transform>(op.action);
  if (views.empty() || !exceeds_block(transform, precision, target)) return std::nullopt;
  const auto share_of = [&](int axis) {
    return views.back()->shape[axis].typical() / op.shape[axis].typical();
  };
  if (!transform.real) {
    const auto least = std::ranges::min_element(transform.axes.rbegin(), transform.axes.rend(), {}, share_of);
    if (share_of(*least) > kMostComplexShare) return std::nullopt;
    return split_at(transform, transform.axes.rend() - least - 1);
  }
  // The end bins are made real last, by their coordinates.
  const int halved = transform.axes.back();
  if (transform.inverse || transform.conjugates || share_of(halved) > kMostRealShare ||
      !std::ranges::all_of(views, [&](const spec::Op* view) { return only_crops_end(view, halved); }))
    return std::nullopt;
  return split_at(transform, transform.axes.size() - 1);
}

std::optional<SplitTransform> split_for_pad(const spec::Transform& transform, const Shape& given,
                                            DType precision, const Target& target) {
  if (!transform.real || !transform.inverse || !exceeds_block(transform, precision, target) ||
      given[transform.axes.back()].typical() >
          kMostRealShare * static_cast<double>(transform.lengths.back() / 2 + 1))
    return std::nullopt;
  return split_at(transform, transform.axes.size() - 1);
}

}  // namespace heddle
