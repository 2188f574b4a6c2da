#include "generator/schedule/distributions.hpp"

#include <algorithm>
#include <numeric>

#include "generator/cost/transfers.hpp"
#include "generator/tile/spreading.hpp"

namespace heddle {
namespace {

constexpr int64_t kFewTermsOnTile = 8;

}  // namespace

Distribution staging_of(const Geometry& geometry, const TileSchedule& schedule, PortId port) {
  Distribution staging = geometry.distribution(geometry.tile_of(schedule.tiling.tile, port), port);
  // Odd rows end within a vector, which would take a branch.
  if (!staging.digits.empty())
    staging.run = std::gcd(geometry.vector_width(schedule.tiling.tile, port), staging.digits.front().extent);
  keep_to_rows(staging, schedule.team.threads);
  return staging;
}

void spread_terms(const Geometry& geometry, TileSchedule& schedule, const Spreading& spreading, PortId port) {
  const FusedKernel& kernel = geometry.kernel();
  for (size_t number = 0; number < kernel.segments.size(); ++number) {
    const Segment& segment = kernel.segments[number];
    if (segment.kind != Segment::Kind::reduce) continue;
    Terms& terms = schedule.terms[number] = {};
    const std::vector<int>& axes = kernel.steps[segment.spine.back()].as<Step::Reduce>()->axes;
    for (int d = 0; d < std::ssize(geometry.dimensions()); ++d) {
      const auto is_along = [&](int axis) {
        return segment.axes[axis] == geometry.dimensions()[d].parts.front().axis;
      };
      if (std::ranges::any_of(axes, is_along)) terms.dimensions.push_back(d);
    }
    const bool is_loaded = kernel.is_root(kernel.predecessor_of(number));
    const Extents tile = geometry.tile_at(schedule.tiling.tile, segment.edge());
    Spreading own = spreading;
    // A thread that has all of a few terms on the tile keeps fewer totals.
    for (const int d : is_loaded || !kernel.has_transforms() ? std::vector<int>() : terms.dimensions) {
      if (geometry.dimensions()[d].whole && tile[d] * volume(own.patch) <= kFewTermsOnTile)
        own.patch[d] = tile[d];
    }
    terms.distribution = spread(geometry, is_loaded ? PortId{kLoad} : port, tile, own, schedule.team.threads);
  }
}

}  // namespace heddle
