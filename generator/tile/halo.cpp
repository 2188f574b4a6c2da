#include "generator/tile/halo.hpp"

#include <algorithm>
#include <numeric>

#include "generator/fuse/room.hpp"
#include "generator/fuse/routes.hpp"

namespace heddle {
namespace {

bool repeats_elements(const FusedKernel& kernel, PortId port) {
  const auto frames = [&](StepId id) { return view_in<View::Frame>(kernel.steps[id]) != nullptr; };
  const Port& load = kernel.ports[port];
  return (std::ranges::any_of(load.route.pulled, frames) || multiplies_matrices(kernel)) && !load.races &&
         !kernel.is_indexed(port) && !load.array.shape.empty() &&
         std::ranges::none_of(load.route.pulled, [&](StepId id) { return regroups(kernel.steps[id]); });
}

}  // namespace

std::optional<Halo> find_halo(const FusedKernel& kernel, const Tiling& tiling, PortId port) {
  if (!repeats_elements(kernel, port)) return std::nullopt;
  // Slots reach beyond the tile where a distribution is padded, and must advance evenly there too.
  constexpr int64_t kReach = 4;
  const Extents tile = kernel.tile_at(tiling.dimensions, tiling.tile, kernel.edge_of(port));
  Coordinates local;
  for (const int64_t extent : tile)
    local.push_back(Index::variable("along " + std::to_string(local.size()), kReach * extent, kByThread) *
                    (extent > 1 ? 1 : 0));

  Halo halo;
  std::vector<bool> has_results;
  for (const Index& coordinate : trace(kernel, port, TileLocator(tiling)({local, {}}).at).site.at) {
    Index& origin = halo.origin.emplace_back(coordinate);
    int64_t& extent = halo.extents.emplace_back(1);
    has_results.push_back(false);
    for (size_t d = 0; d < tile.size(); ++d) {
      const int64_t step = tile[d] == 1 ? 0 : coordinate.coefficient_of(*local[d].terms().front().atom);
      origin = origin - local[d] * step + std::min<int64_t>(step, 0) * (tile[d] - 1);
      if (step != 0 && !tiling.dimensions[d].looped) has_results.back() = true;
      extent += std::abs(step) * (tile[d] - 1);
    }
    if ((origin.variation() & kByThread) != 0) return std::nullopt;
  }
  halo.order.resize(halo.extents.size());
  std::iota(halo.order.rbegin(), halo.order.rend(), 0);
  const Array& array = kernel.ports[port].array;
  std::ranges::stable_sort(halo.order, {}, [&](int axis) {
    return std::pair(array.shape[axis] == 1, std::abs(array.strides[axis].typical()));
  });
  halo.shared_order = halo.order;
  if (port != kLoad)
    std::stable_partition(halo.shared_order.begin(), halo.shared_order.end(),
                          [&](int axis) { return has_results[axis]; });
  int64_t& row = halo.extents[halo.shared_order.front()];
  row = round_up(row, std::max(kWidestAccess / bytes_of(array.dtype), 1));
  return halo;
}

}  // namespace heddle
