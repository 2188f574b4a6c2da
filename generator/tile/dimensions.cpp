#include "generator/tile/dimensions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "generator/fuse/strides.hpp"
#include "generator/support/hardware.hpp"

namespace heddle {
namespace {

/// Cuts an axis wherever any port does.
void add_digits(int axis, std::vector<Stretches> ports, Dimensions& dimensions) {
  const auto slowest = std::ssize(dimensions);
  for (Size weight = 1; !ports[kLoad].empty();) {
    const auto finest = std::ranges::min_element(
        ports, {}, [](const Stretches& port) { return port.back().extent.typical(); });
    const Size extent = finest->back().extent;
    const auto misfit = std::ranges::find_if(
        ports, [&](const Stretches& port) { return !port.back().extent.divided_exactly(extent); });
    if (misfit != ports.end()) {
      // The leading ports keep their strides true where another can give way.
      const bool gives_way = misfit - ports.begin() > kStore && misfit->size() > 1;
      blur(finest->size() > 1 && !gives_way ? *finest : *misfit);
      continue;
    }
    Dimension dimension{{{axis, extent, weight}}, extent};
    for (Stretches& port : ports) dimension.stride_bytes.push_back(take(port, extent).stride_bytes);
    dimensions.insert(dimensions.begin() + slowest, std::move(dimension));
    weight = weight * extent;
  }
}

bool runs_on(const Dimension& low, const Dimension& high, PortId port) {
  return !low.whole && !high.whole && low.looped == high.looped &&
         high.stride_bytes[port] == stride_over(low.stride_bytes[port], low.extent);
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
    // Results that are neighbours along a frame's axis share terms, so a patch needs that axis to itself.
    const auto is_framed = [&](const Dimension& results) {
      return std::ranges::any_of(dimensions, [&](const Dimension& terms) {
        return terms.looped && terms.stride_bytes[kLoad] == results.stride_bytes[kLoad];
      });
    };
    bool all_run_on = high.looped || (!is_framed(high) && !is_framed(low));
    for (PortId port = 0; port < low.stride_bytes.size(); ++port)
      all_run_on = all_run_on && runs_on(low, high, port);
    if (all_run_on) {
      absorb(low, high);
    } else {
      inner = i;
    }
  }
  std::erase_if(dimensions, [](const Dimension& dimension) { return dimension.parts.empty(); });
}

}  // namespace

Dimensions find_dimensions(const FusedKernel& kernel) {
  std::vector<Pattern> patterns;
  for (PortId port = 0; port < kernel.steering; ++port) patterns.push_back(pattern_of(kernel, port));
  Dimensions dimensions;
  for (int axis = 0; axis < std::ssize(kernel.domain); ++axis) {
    std::vector<Stretches> ports;
    for (const Pattern& pattern : patterns) ports.push_back(joined({&pattern[axis], 1}));
    if (kernel.whole.contains(axis)) {
      dimensions.push_back(
          {.parts = {{axis, kernel.domain[axis], 1}}, .extent = kernel.domain[axis], .whole = true});
      for (const Stretches& port : ports) dimensions.back().stride_bytes.push_back(fastest_stride(port));
    } else {
      const size_t first = dimensions.size();
      add_digits(axis, std::move(ports), dimensions);
      for (Dimension& digit : std::span(dimensions).subspan(first))
        digit.looped = kernel.looped.contains(axis);
    }
  }
  for (Dimension& dimension : dimensions) {
    for (const Side side : {kLoad, kStore}) {
      // The typical value of a length is round, where a launch's need not be.
      const Size& stride = dimension.stride_bytes[side];
      if (kernel.ports[side].array.has_length && !stride.is_constant() &&
          stride.content() % kWidestAccess != 0)
        dimension.alignment[side] = std::gcd(stride.content(), kWidestAccess);
    }
    const double stored = std::abs(dimension.stride_bytes[dimension.looped ? kLoad : kStore].typical());
    for (const Size& stride : dimension.stride_bytes) {
      // Where a source does not move, it may as well follow the destination's order.
      dimension.distance.push_back(stride.typical() != 0 ? std::abs(stride.typical()) : kApartBytes + stored);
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
