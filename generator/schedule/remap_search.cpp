#include "generator/schedule/remap_search.hpp"

#include "generator/cost/features.hpp"
#include "generator/cost/registers.hpp"

namespace heddle {
namespace {

/// Bounds the code of a costly `map`, which is repeated for each of a thread's elements.
constexpr double kMostThreadInstructions = 6000;
/// With fewer for each element, the registers that a kernel needs can be foreseen.
constexpr double kLightInstructions = 40;
/// A tile's rows may be half as long as the longest on offer, or a little less.
constexpr double kMostNarrowing = 2.1;
constexpr int64_t kLeastTileBytes = 1365;

}  // namespace

RemapSearch::RemapSearch(const Geometry& geometry, const Target& target)
    : geometry_(geometry),
      target_(target),
      held_bytes_(bytes_of(geometry.kernel().steps[geometry.kernel().edge_of(kLoad)].dtype)),
      widest_bytes_(held_bytes_),
      element_instructions_(instructions_of(geometry.kernel().steps)) {
  for (PortId port = 0; port < geometry.ports(); ++port) {
    if (port <= kStore || geometry.kernel().distinct_share(port) == 1)
      widest_bytes_ = std::max(widest_bytes_, geometry.element_bytes(port));
  }
  most_slots_ =
      std::clamp<int64_t>(static_cast<int64_t>(kMostThreadInstructions / (element_instructions_ + 1)), 1,
                          kMostThreadBytes / widest_bytes_ / (geometry.kernel().swaps ? 2 : 1));
}

std::set<Extents> RemapSearch::tiles(int64_t largest_bytes) const {
  const int64_t most = std::min(
      {largest_bytes / widest_bytes_, most_slots_ * kMostThreads, target_.exchange_bytes() / held_bytes_});
  const int64_t least = std::min(most / 6, kLeastTileBytes / widest_bytes_);
  std::set<Extents> tiles;
  // Where ports lie in many orders, a tile has no room for a sector of each.
  Extents largest_small = geometry_.tile_for({kSectorBytes, kSectorBytes});
  while (volume(largest_small) > most) {
    int64_t& longest = *std::ranges::max_element(largest_small);
    longest = ceil_div(longest, 2);
  }
  for (int64_t load = kSectorBytes; load <= largest_bytes; load *= 2) {
    for (int64_t store = kSectorBytes; store <= largest_bytes; store *= 2) {
      const Extents tile = geometry_.tile_for({load, store});
      if (volume(tile) > most) break;
      if (volume(tile) >= least) tiles.insert(tile);
      if (volume(tile) > volume(largest_small)) largest_small = tile;
    }
  }
  if (tiles.empty()) return {largest_small};
  // Of tiles that are far narrower than the best in one port, none can win.
  const auto narrower = [&](const Extents& tile) {
    double bytes = 256;
    for (PortId port = 0; port < geometry_.ports(); ++port)
      bytes = std::min(bytes, geometry_.contiguous_bytes(tile, port));
    return bytes;
  };
  const double best = narrower(std::ranges::max(tiles, {}, narrower));
  std::erase_if(tiles, [&](const Extents& tile) { return narrower(tile) < best / kMostNarrowing; });
  return tiles;
}

void RemapSearch::keep(Schedule schedule, const Work& work, uint64_t kind) {
  TileSchedule& tiles = tiles_of(schedule);
  tiles.shared_bytes = std::max(shared_budget(resident_blocks(work, target_), target_),
                                std::min(with_ample_padding(work.shared_bytes), shared_budget(1, target_)));
  // Left to itself, the compiler saves registers that nobody needs, by waiting for loads in two batches.
  const Work roomy{.threads = work.threads, .registers = registers::with_room(work.registers)};
  if (element_instructions_ < kLightInstructions)
    tiles.min_resident_blocks =
        resident_blocks(std::holds_alternative<RowSchedule>(schedule) ? work : roomy, target_);

  uint64_t family = mix_hash(kind, schedule.index());
  for (const Side side : {kLoad, kStore}) family = mix_hash(family, tiles.distributions[side].run);
  for (const int64_t extent : tiles.tiling.tile) family = mix_hash(family, extent);
  KernelFeatures features = kernel_features(work, geometry_, tiles, target_);
  if (const auto* patches = std::get_if<PatchSchedule>(&schedule))
    features.by_shuffles = patches->by_shuffles;
  const auto cost_along = [&](Side side) {
    tiles.tiling.grid_order = side;
    follow_grid(features, geometry_, tiles.tiling);
    return cost_of(features, target_.weights());
  };
  const double along_source = cost_along(kLoad);
  double cost = cost_along(kStore);
  if (along_source < cost) cost = cost_along(kLoad);
  found_.push_back({std::move(schedule), cost, family, share_features({std::move(features)})});
}

}  // namespace heddle
