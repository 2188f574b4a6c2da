#include "generator/schedule/prefetching.hpp"

#include <algorithm>
#include <cmath>

namespace heddle {
namespace {

/// Asking for many short rows costs more than it saves.
constexpr double kLeastPrefetchRowBytes = 512;
/// Shorter ones are asked for in bands of about this width.
constexpr double kBandBytes = 2048;
/// For each multiprocessor: enough to outlast memory's latency, and little enough to stay in L2.
constexpr double kPrefetchLeadBytes = 36 * 1024;
/// A cluster does best with bands of this share of that width, and of that lead.
constexpr double kClusterBandShare = 0.5;

/// An array that tiles share is in L2 anyway.
bool comes_from_memory(const Geometry& geometry, PortId port) {
  const FusedKernel& kernel = geometry.kernel();
  const Array& array = kernel.ports[port].array;
  const auto is_shared = [&](const Dimension& dimension) { return dimension.stride_bytes[port] == 0; };
  return port == kLoad ||
         (array.buffer.role != BufferArgument::Role::table &&
          std::ranges::none_of(geometry.dimensions(), is_shared) &&
          8 * array.dense_bytes().typical() >= kernel.ports[kLoad].array.dense_bytes().typical());
}

bool can_prefetch(const Geometry& geometry, PortId port) {
  const FusedKernel& kernel = geometry.kernel();
  const Port& own = kernel.ports[port];
  return !own.is_store && !kernel.segments[own.segment].follows_loop && !kernel.is_indexed(port) &&
         own.array.takes_prefetches() && comes_from_memory(geometry, port);
}

double row_bytes_of(const Geometry& geometry, const Extents& tile, PortId port) {
  return geometry.contiguous_bytes(geometry.tile_of(tile, port), port);
}

/// How many tiles that follow each other in the grid lie side by side in the leading load, within `bytes`.
int64_t band_of(const Geometry& geometry, Tiling tiling, double bytes) {
  geometry.complete(tiling);
  const int along = tiling.grid().front();
  const Dimension& dimension = tiling.dimensions[along];
  if (!geometry.kernel().looped.empty() || dimension.whole || along != geometry.order(kLoad).front() ||
      dimension.distance[kLoad] > kWidestAccess)
    return 1;
  const int64_t tiles = ceil_div(geometry.extent(along), tiling.tile[along]);
  const auto most = static_cast<int64_t>(bytes / row_bytes_of(geometry, tiling.tile, kLoad));
  // A band that the array's edge cuts short leaves some of its rows out.
  return ceil_div(tiles, ceil_div(tiles, most));
}

}  // namespace

bool add_prefetch(TileSchedule& schedule, const Geometry& geometry, int resident, const Target& target) {
  if (!target.bulk_prefetch || !can_prefetch(geometry, kLoad)) return false;
  const FusedKernel& kernel = geometry.kernel();
  const Extents& tile = schedule.tiling.tile;
  const auto has_long_rows = [&](PortId port) {
    return row_bytes_of(geometry, tile, port) >= kLeastPrefetchRowBytes;
  };
  // A cluster asks for long rows line by line, which pays only if other blocks use the time that it takes.
  const bool is_cluster = schedule.team.blocks > 1;
  if (is_cluster && has_long_rows(kLoad) && resident <= 2) return false;
  const double scale = is_cluster && !has_long_rows(kLoad) ? kClusterBandShare : 1;
  if (!has_long_rows(kLoad)) {
    schedule.prefetch_band = static_cast<int>(band_of(geometry, schedule.tiling, kBandBytes * scale));
    if (schedule.prefetch_band * row_bytes_of(geometry, tile, kLoad) < kLeastPrefetchRowBytes) return false;
  }
  double bytes = 0;
  for (PortId port = 0; port < geometry.ports(); ++port) {
    if (port != kLoad && !(can_prefetch(geometry, port) && has_long_rows(port))) continue;
    schedule.prefetched.push_back(port);
    bytes += static_cast<double>(volume(geometry.tile_of(tile, port)) * geometry.element_bytes(port)) *
             kernel.distinct_share(port);
  }
  schedule.prefetch_distance =
      static_cast<int>(std::ceil(kPrefetchLeadBytes * scale * target.processors / std::max(bytes, 1.0))) +
      schedule.prefetch_band / 2;
  if (!kernel.looped.empty()) {
    // A team that loops asks for its own next tile, which pays only if it has no neighbours to fill its
    // waits.
    schedule.prefetch_distance = 1;
    if (resident > 1) return false;
  }
  return geometry.tile_count(tile) > schedule.prefetch_distance;
}

}  // namespace heddle
