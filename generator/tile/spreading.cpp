#include "generator/tile/spreading.hpp"

#include <algorithm>
#include <utility>

namespace heddle {

Extents threads_along(const Geometry& geometry, PortId port, const Extents& extents,
                      const Spreading& spreading, int threads) {
  Extents along(extents.size(), 1);
  int64_t left = threads;
  int64_t most = spreading.row_threads;
  for (const int d : geometry.order(port)) {
    const int64_t patches = ceil_div(extents[d], spreading.patch[d]);
    if (patches == 1) continue;
    along[d] = std::min({patches, left, std::exchange(most, threads)});
    while (left % along[d] != 0) ++along[d];
    left /= along[d];
  }
  return along;
}

Distribution spread(const Geometry& geometry, PortId port, const Extents& tile, const Spreading& spreading,
                    int threads) {
  const Extents lanes = threads_along(geometry, port, tile, spreading, threads);
  Distribution distribution;
  Extents covered(tile.size(), 1);
  const auto add_digits = [&](const Extents& most) {
    for (const int d : geometry.order(port)) {
      const int64_t extent = &most == &lanes ? lanes[d] : std::min(most[d], ceil_div(tile[d], covered[d]));
      if (extent == 1) continue;
      distribution.order.push_back(static_cast<int>(distribution.digits.size()));
      distribution.digits.push_back({d, extent, covered[d]});
      covered[d] *= extent;
    }
  };
  add_digits(spreading.patch);
  distribution.run = volume(covered);
  add_digits(lanes);
  add_digits(tile);
  if (volume(lanes) < threads) distribution.takers = static_cast<int>(volume(lanes));
  if (covered != tile) distribution.bounds = tile;
  return distribution;
}

}  // namespace heddle
