#include "generator/tile/halo.hpp"

#include <algorithm>
#include <numeric>

#include "generator/fuse/room.hpp"
#include "generator/fuse/routes.hpp"

namespace heddle {
namespace {

bool repeats_elements(const FusedKernel& kernel) {
  const auto frames = [&](StepId id) { return view_in<View::Frame>(kernel.steps[id]) != nullptr; };
  const Port& load = kernel.ports[kLoad];
  return (std::ranges::any_of(load.route.pulled, frames) || multiplies_matrices(kernel)) && !load.races &&
         !kernel.is_indexed(kLoad) && !load.array.shape.empty() &&
         std::ranges::none_of(load.route.pulled, [&](StepId id) { return regroups(kernel.steps[id]); });
}

}  // namespace

std::optional<Halo> find_halo(const FusedKernel& kernel, const Tiling& tiling) {
  if (!repeats_elements(kernel)) return std::nullopt;
  // Slots reach beyond the tile where a distribution is padded, and must advance evenly there too.
  constexpr int64_t kReach = 4;
  const Extents tile = kernel.tile_at(tiling.dimensions, tiling.tile, kernel.edge_of(kLoad));
  Coordinates local;
  for (const int64_t extent : tile)
    local.push_back(Index::variable("along " + std::to_string(local.size()), kReach * extent, kByThread) *
                    (extent > 1 ? 1 : 0));

  Halo halo;
  for (const Index& coordinate : trace(kernel, kLoad, TileLocator(tiling)({local, {}}).at).site.at) {
    Index& origin = halo.origin.emplace_back(coordinate);
    int64_t& extent = halo.extents.emplace_back(1);
    for (size_t d = 0; d < tile.size(); ++d) {
      const int64_t step = tile[d] == 1 ? 0 : coordinate.coefficient_of(*local[d].terms().front().atom);
      origin = origin - local[d] * step + std::min<int64_t>(step, 0) * (tile[d] - 1);
      extent += std::abs(step) * (tile[d] - 1);
    }
    if ((origin.variation() & kByThread) != 0) return std::nullopt;
  }
  halo.order.resize(halo.extents.size());
  std::iota(halo.order.rbegin(), halo.order.rend(), 0);
  std::ranges::stable_sort(
      halo.order, {}, [&](int axis) { return std::abs(kernel.ports[kLoad].array.strides[axis].typical()); });
  int64_t& row = halo.extents[halo.order.front()];
  row = round_up(row, std::max(kWidestAccess / bytes_of(kernel.ports[kLoad].array.dtype), 1));
  return halo;
}

}  // namespace heddle
