#include "generator/tile/dimensions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "generator/fuse/fuse.hpp"
#include "generator/support/check.hpp"
#include "generator/support/hardware.hpp"

namespace heddle {
namespace {

/// The distance that stands for another plane, or for a stride of 0.
constexpr int64_t kApartBytes = int64_t{1} << 40;

struct Piece {
  Size extent;
  Size stride_bytes;
};

/// The digits of an axis, slowest first.
using Pieces = std::vector<Piece>;
using Pattern = std::vector<Pieces>;

/// Pretends that the two fastest pieces are one.
void blur(Pieces& pieces) {
  const Piece fastest = pieces.back();
  pieces.pop_back();
  ensure(!pieces.empty(), "pieces multiply to their extent");
  pieces.back() = {pieces.back().extent * fastest.extent, fastest.stride_bytes};
}

/// Takes `extent`, which divides the fastest piece, off the list.
Piece take(Pieces& pieces, const Size& extent) {
  Piece taken{extent, pieces.back().stride_bytes};
  // Blurred strides are too long, and a long chain of views would compound that without end.
  const bool is_far = std::abs(taken.stride_bytes.typical()) * extent.typical() > 0x1p52;
  pieces.back() = {*pieces.back().extent.divided_exactly(extent),
                   is_far ? kApartBytes : taken.stride_bytes * extent};
  if (pieces.back().extent == 1) pieces.pop_back();
  return taken;
}

/// With no piece of extent 1, and none that continues the next.
Pieces joined(std::span<const Pieces> axes) {
  Pieces all;
  for (const Pieces& axis : axes) {
    for (const Piece& piece : axis) {
      if (piece.extent == 1) continue;
      all.push_back(piece);
      if (all.size() > 1 && all[all.size() - 2].stride_bytes == piece.stride_bytes * piece.extent) blur(all);
    }
  }
  return all;
}

Pattern reshaped(const Pattern& pattern, const Shape& shape) {
  Pieces pieces = joined(pattern);
  Pattern result(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    for (Size left = shape[axis]; left != 1;) {
      const Size fastest = pieces.back().extent;
      if (!left.divided_exactly(fastest) && !fastest.divided_exactly(left)) {
        blur(pieces);
        continue;
      }
      const Size extent = left.divided_exactly(fastest) ? fastest : left;
      result[axis].insert(result[axis].begin(), take(pieces, extent));
      left = *left.divided_exactly(extent);
    }
  }
  return result;
}

Size fastest_stride(const Pieces& axis) {
  const Pieces pieces = joined({&axis, 1});
  return pieces.empty() ? Size(kApartBytes) : pieces.back().stride_bytes;
}

/// One axis becomes two, whose steps are `hop` and 1 of its own.
void split_axis(Pattern& pattern, int axis, int64_t hop, const Shape& shape) {
  const Size stride = fastest_stride(pattern[axis]);
  pattern[axis] = {{shape[axis + 1], stride}};
  pattern.insert(pattern.begin() + axis, {{shape[axis], stride * hop}});
}

/// Carries a pattern through a view, from memory towards the tile, where the array has `shape`.
void follow_view(Pattern& pattern, const View& view, Side side, const Shape& shape) {
  const auto resize = [&](int axis, int64_t step) {
    pattern[axis] = {{shape[axis], fastest_stride(pattern[axis]) * step}};
  };
  std::visit(Overloaded{
                 [&](const View::Reshape&) { pattern = reshaped(pattern, shape); },
                 [&](const View::Permute& permute) {
                   const Pattern before = pattern;
                   for (int to = 0; to < std::ssize(shape); ++to) {
                     const int from = permute.axes[to];
                     pattern[side == kLoad ? to : from] = before[side == kLoad ? from : to];
                   }
                 },
                 [&](const View::Stride& stride) {
                   if (view.from != view.to) resize(stride.axis, side == kLoad ? std::abs(stride.step) : 1);
                 },
                 [](const View::Rotate&) {},
                 [&](const View::Pad& pad) { resize(pad.axis, 1); },
                 [&](const View::Frame& frame) { split_axis(pattern, frame.axis, frame.hop, shape); },
                 [&](const View::Broadcast&) {
                   pattern.insert(pattern.begin(), shape.size() - pattern.size(), {});
                   for (size_t axis = 0; axis < shape.size(); ++axis) {
                     if (joined({&pattern[axis], 1}).empty()) pattern[axis] = {{shape[axis], 0}};
                   }
                 },
             },
             view.action);
}

Pattern pattern_at_tile(const KernelPlan& plan, Side side) {
  const Array& array = plan.array(side);
  Pattern pattern;
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    pattern.push_back({{array.shape[axis], array.strides[axis] * array.contiguous_bytes()}});
  }
  Size part_stride = array.planar ? kApartBytes : bytes_of(component_of(array.dtype));
  const Steps steps = side == kLoad ? plan.load_steps() : plan.store_steps();
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[side == kLoad ? i : steps.size() - 1 - i];
    const Shape& shape = side == kLoad ? step.to : step.from;
    const Step::Fold* fold = side == kLoad ? step.as<Step::Unfold>() : step.as<Step::Fold>();
    if (const auto* view = step.as<View>()) {
      follow_view(pattern, *view, side, shape);
    } else if (fold) {
      split_axis(pattern, fold->axis, fold->radix, shape);
    } else if (shape.size() > pattern.size()) {
      pattern.push_back({{2, part_stride}});
    } else if (shape.size() < pattern.size()) {
      part_stride = fastest_stride(pattern.back());
      pattern.pop_back();
    }
  }
  return pattern;
}

/// Cuts an axis wherever either side does.
void add_digits(int axis, std::array<Pieces, 2> sides, Dimensions& dimensions) {
  const auto slowest = std::ssize(dimensions);
  for (Size weight = 1; !sides[kLoad].empty();) {
    const Side finer =
        sides[kLoad].back().extent.typical() <= sides[kStore].back().extent.typical() ? kLoad : kStore;
    const Size extent = sides[finer].back().extent;
    if (!sides[1 - finer].back().extent.divided_exactly(extent)) {
      blur(sides[sides[finer].size() > 1 ? finer : 1 - finer]);
      continue;
    }
    const std::array strides{take(sides[kLoad], extent).stride_bytes,
                             take(sides[kStore], extent).stride_bytes};
    dimensions.insert(dimensions.begin() + slowest, {{{axis, extent, weight}}, extent, strides});
    weight = weight * extent;
  }
}

bool runs_on(const Dimension& low, const Dimension& high, Side side) {
  return !low.whole && !high.whole && high.stride_bytes[side] == low.stride_bytes[side] * low.extent;
}

/// Leaves `high` with no parts.
void absorb(Dimension& low, Dimension& high) {
  low.parts.insert(low.parts.begin(), high.parts.begin(), high.parts.end());
  low.extent = low.extent * high.extent;
  high.parts.clear();
}

/// Whether a side needs the dimension to make its rows a few sectors long.
bool is_near(const Dimension& dimension, Side side) { return dimension.distance[side] < 2 * kSectorBytes; }

void merge_neighbours(Dimensions& dimensions) {
  const std::vector<int> order = memory_order(dimensions, kStore);
  for (size_t inner = 0, i = 1; i < order.size(); ++i) {
    Dimension& low = dimensions[order[inner]];
    Dimension& high = dimensions[order[i]];
    if (runs_on(low, high, kLoad) && runs_on(low, high, kStore)) {
      absorb(low, high);
    } else {
      inner = i;
    }
  }
  std::erase_if(dimensions, [](const Dimension& dimension) { return dimension.parts.empty(); });
}

}  // namespace

Dimensions find_dimensions(const KernelPlan& plan) {
  const std::array patterns{pattern_at_tile(plan, kLoad), pattern_at_tile(plan, kStore)};
  const std::set<int> whole = whole_axes(plan.tile_steps());
  const Shape& shape = plan.shape_at(plan.load_end);
  ensure(patterns[kLoad].size() == shape.size() && patterns[kStore].size() == shape.size(),
         "both ends see the tile's axes");
  Dimensions dimensions;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const Pieces& load = patterns[kLoad][axis];
    const Pieces& store = patterns[kStore][axis];
    if (whole.contains(axis)) {
      dimensions.push_back(
          {{{axis, shape[axis], 1}}, shape[axis], {fastest_stride(load), fastest_stride(store)}, {}, true});
    } else {
      add_digits(axis, {joined({&load, 1}), joined({&store, 1})}, dimensions);
    }
  }
  for (Dimension& dimension : dimensions) {
    for (const Side side : {kStore, kLoad}) {
      const double distance = std::abs(dimension.stride_bytes[side].typical());
      // Where the source does not move, it may as well follow the destination's order.
      dimension.distance[side] = distance != 0 ? distance : kApartBytes + dimension.distance[kStore];
    }
  }
  merge_neighbours(dimensions);
  return dimensions;
}

bool join_ragged_rows(Dimensions& dimensions, Side side) {
  if (dimensions.size() < 3) return false;
  const std::vector<int> order = memory_order(dimensions, side);
  Dimension& low = dimensions[order[0]];
  Dimension& high = dimensions[order[1]];
  if (!runs_on(low, high, side) || is_near(low, Side(1 - side)) || is_near(high, Side(1 - side)) ||
      !low.extent.is_constant() || high.stride_bytes[side].content() % kSectorBytes == 0)
    return false;
  const Side other = Side(1 - side);
  low.alignment[other] =
      std::gcd(std::gcd(low.alignment[other], high.alignment[other]), high.stride_bytes[other].content());
  absorb(low, high);
  low.uneven = true;
  dimensions.erase(dimensions.begin() + order[1]);
  return true;
}

}  // namespace heddle
