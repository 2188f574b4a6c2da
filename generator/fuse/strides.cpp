#include "generator/fuse/strides.hpp"

#include <cmath>

#include "generator/support/check.hpp"

namespace heddle {
namespace {

/// Blurred strides are too long, and a long chain of views would compound that without end.
constexpr double kFarBytes = 0x1p52;

Pattern reshaped(const Pattern& pattern, const Shape& shape) {
  Stretches stretches = joined(pattern);
  Pattern result(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    for (Size left = shape[axis]; left != 1;) {
      const Size fastest = stretches.back().extent;
      if (!left.divided_exactly(fastest) && !fastest.divided_exactly(left)) {
        blur(stretches);
        continue;
      }
      const Size extent = left.divided_exactly(fastest) ? fastest : left;
      result[axis].insert(result[axis].begin(), take(stretches, extent));
      left = *left.divided_exactly(extent);
    }
  }
  return result;
}

/// One axis becomes two, whose steps are `hop` and 1 of its own.
void split_axis(Pattern& pattern, int axis, int64_t hop, const Shape& shape) {
  const Size stride = fastest_stride(pattern[axis]);
  pattern[axis] = {{shape[axis + 1], stride}};
  pattern.insert(pattern.begin() + axis, {{shape[axis], stride_over(stride, hop)}});
}

/// Carries a pattern through a view, from memory towards the tile, where the array has `shape`.
void follow_view(Pattern& pattern, const View& view, bool is_pulled, const Shape& shape) {
  const auto resize = [&](int axis, int64_t step) {
    pattern[axis] = {{shape[axis], stride_over(fastest_stride(pattern[axis]), step)}};
  };
  std::visit(
      Overloaded{
          [&](const View::Reshape&) { pattern = reshaped(pattern, shape); },
          [&](const View::Permute& permute) {
            const Pattern before = pattern;
            for (int to = 0; to < std::ssize(shape); ++to) {
              const int from = permute.axes[to];
              pattern[is_pulled ? to : from] = before[is_pulled ? from : to];
            }
          },
          [&](const View::Stride& stride) {
            if (view.from != view.to) resize(stride.axis, is_pulled ? std::abs(stride.step) : 1);
          },
          [](const View::Rotate&) {},
          [&](const View::Unweave& order) { resize(order.axis, 1); },
          [&](const View::Pad& pad) { resize(pad.axis, 1); },
          [&](const View::Frame& frame) { split_axis(pattern, frame.axis, frame.hop, shape); },
          [&](const View::Shear& shear) {
            const Size across = fastest_stride(pattern[shear.axis + 1]);
            pattern[shear.axis + 1] = {{shape[shear.axis + 1], across - fastest_stride(pattern[shear.axis])}};
            resize(shear.axis, 1);
          },
          [&](const View::Broadcast&) {
            pattern.insert(pattern.begin(), shape.size() - pattern.size(), {});
            for (size_t axis = 0; axis < shape.size(); ++axis) {
              if (joined({&pattern[axis], 1}).empty()) pattern[axis] = {{shape[axis], 0}};
            }
          },
      },
      view.action);
}

}  // namespace

Size stride_over(const Size& stride_bytes, const Size& steps) {
  const double bytes = static_cast<double>(stride_bytes.content()) * static_cast<double>(steps.content());
  return std::abs(bytes) > kFarBytes ? kApartBytes : stride_bytes * steps;
}

void blur(Stretches& stretches) {
  const Stretch fastest = stretches.back();
  stretches.pop_back();
  ensure(!stretches.empty(), "stretches multiply to their extent");
  stretches.back() = {stretches.back().extent * fastest.extent, fastest.stride_bytes};
}

Stretch take(Stretches& stretches, const Size& extent) {
  Stretch taken{extent, stretches.back().stride_bytes};
  const bool is_far = std::abs(taken.stride_bytes.typical()) * extent.typical() > kFarBytes;
  stretches.back() = {*stretches.back().extent.divided_exactly(extent),
                      is_far ? kApartBytes : taken.stride_bytes * extent};
  if (stretches.back().extent == 1) stretches.pop_back();
  return taken;
}

Stretches joined(std::span<const Stretches> axes) {
  Stretches all;
  for (const Stretches& axis : axes) {
    for (const Stretch& stretch : axis) {
      if (stretch.extent == 1) continue;
      all.push_back(stretch);
      if (all.size() > 1 &&
          all[all.size() - 2].stride_bytes == stride_over(stretch.stride_bytes, stretch.extent))
        blur(all);
    }
  }
  return all;
}

double nearest_bytes(const Pattern& pattern) {
  double nearest = kApartBytes;
  for (const Stretch& stretch : joined(pattern)) {
    if (stretch.stride_bytes != 0) nearest = std::min(nearest, std::abs(stretch.stride_bytes.typical()));
  }
  return nearest;
}

Size fastest_stride(const Stretches& axis) {
  const Stretches stretches = joined({&axis, 1});
  return stretches.empty() ? Size(kApartBytes) : stretches.back().stride_bytes;
}

Pattern pattern_of(const FusedKernel& kernel, PortId port, Stretches* gathered) {
  const Array& array = kernel.ports[port].array;
  Pattern pattern;
  for (size_t axis = 0; axis < array.shape.size(); ++axis)
    pattern.push_back({{array.shape[axis], array.strides[axis] * array.plane_bytes()}});
  Size part_stride = array.planar ? kApartBytes : bytes_of(component_of(array.dtype));
  const auto follow = [&](const std::vector<StepId>& route, bool is_pulled) {
    for (auto id = route.rbegin(); id != route.rend(); ++id) {
      const Step& step = kernel.steps[*id];
      const Shape& shape = is_pulled ? step.shape : kernel.steps[step.inputs.front()].shape;
      if (const auto* view = step.as<View>()) {
        follow_view(pattern, *view, is_pulled, shape);
      } else if (const Step::Fold* fold = is_pulled ? step.as<Step::Unfold>() : step.as<Step::Fold>()) {
        split_axis(pattern, fold->axis, fold->radix, shape);
      } else if (const auto* unpair = step.as<Step::Unpair>()) {
        pattern[unpair->axis] = {{shape[unpair->axis], fastest_stride(pattern[unpair->axis])}};
      } else if (const auto* take = step.as<Step::Take>()) {
        // Taken elements are as if they followed each other, and windows as if they were far apart.
        pattern[take->axis] = {{shape[take->axis], fastest_stride(pattern[take->axis])}};
        if (take->along != take->axis) pattern[take->along] = {{shape[take->along], kApartBytes}};
      } else if (const auto* scatter = step.as<Step::Scatter>()) {
        pattern.insert(pattern.begin() + scatter->axis, {{shape[scatter->axis], kApartBytes}});
        for (size_t k = 0, axis = scatter->axis + 1; k < indices_of(step).size(); ++k, ++axis)
          pattern[axis] = {{shape[axis], fastest_stride(pattern[axis])}};
      } else if (const auto* reduction = step.as<Step::Reduce>()) {
        for (const int axis : reduction->axes) {
          if (gathered) gathered->insert(gathered->end(), pattern[axis].begin(), pattern[axis].end());
          pattern[axis].clear();
        }
      } else if (shape.size() > pattern.size()) {
        pattern.push_back({{2, part_stride}});
      } else {
        part_stride = fastest_stride(pattern.back());
        pattern.pop_back();
      }
    }
  };
  follow(kernel.ports[port].route.pulled, true);
  follow(kernel.ports[port].route.pushed, false);
  const std::vector<int>& axes = kernel.segments[kernel.ports[port].segment].axes;
  Pattern in_domain(kernel.domain.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) in_domain[axes[axis]] = std::move(pattern[axis]);
  if (kernel.segments[kernel.ports[port].segment].follows_loop) {
    for (const int axis : kernel.looped) in_domain[axis] = {{kernel.domain[axis], 0}};
  }
  return in_domain;
}

}  // namespace heddle
