#include "generator/cost/trip_model.hpp"

#include <algorithm>
#include <cmath>

namespace heddle {
namespace {

/// The time of a trip with wide rows. The fewer blocks share a multiprocessor, the less of their arithmetic
/// hides behind each other's transfers.
double wide_trip_cost(const TripFeatures& trip, const TripFeatures::Tile& tile, const TripWeights& weights) {
  const double capacity = trip.capacity;
  const bool mixes = tile.bytes * trip.components <= capacity;
  const double unmixed = mixes || trip.components == 1 ? 0 : weights.unmixed;
  if (tile.clusters.empty() && trip.is_relayed) {
    // A relay does best with many resident blocks, which leave registers for a radix of 16.
    const double passes = std::ceil((trip.bits - (trip.is_real ? 1 : 0)) / 4) * (trip.turns_back ? 2 : 1);
    return weights.relayed + unmixed + weights.relayed_pass * passes +
           weights.relayed_fullness *
               std::pow(tile.bytes * trip.components / capacity, weights.relayed_power);
  }
  if (tile.clusters.empty()) {
    const double crowding = trip.is_crowded ? weights.crowded_fullness * tile.bytes / capacity : 0;
    const double fullness = tile.prefetched ? weights.prefetched_fullness : weights.block_fullness;
    const double share = tile.bytes * (mixes ? trip.components : 1) / capacity *
                         (trip.is_real ? weights.real_bytes : 1) *
                         (trip.is_real && trip.has_several_axes ? weights.real_plane_bytes : 1) *
                         (trip.is_double ? weights.double_bytes : 1);
    const double is_alone = (trip.has_several_axes || trip.is_double ? 1 : 0) /
                            (1 + std::pow(weights.alone_share / share, weights.alone_power));
    const double alone = weights.alone + (trip.is_real && trip.has_several_axes ? weights.real_alone : 0);
    return weights.block + fullness * std::pow(share, weights.block_power) + alone * is_alone + unmixed +
           crowding;
  }
  double best = HUGE_VAL;
  for (const auto& [blocks, scattered] : tile.clusters) {
    const double fullness = std::pow(tile.bytes / blocks / capacity, weights.cluster_power);
    best = std::min(best, weights.cluster + weights.cluster_block * blocks +
                              weights.cluster_fullness * fullness + (scattered ? weights.scattered : 0));
  }
  constexpr double kMebibyte = 1 << 20;
  return best + unmixed + weights.cluster_mebibyte * std::pow(tile.bytes / kMebibyte, 2) +
         (trip.reduces ? weights.crowded_fullness : 0) + (trip.has_odd_radices ? weights.odd_cluster : 0);
}

/// What a tile's short rows cost over long ones.
double narrowness(const TripFeatures::Tile& tile, const TripWeights& weights) {
  if (tile.row_bytes == 0) return 0;
  return std::pow(weights.narrow_bytes / tile.row_bytes, weights.narrow_power) +
         (tile.straddles ? weights.straddling_bytes / tile.row_bytes : 0);
}

}  // namespace

double cost_of(const TripFeatures& trip, const TripWeights& weights) {
  double best = HUGE_VAL;
  for (const TripFeatures::Tile& tile : trip.tiles) {
    const bool is_spread = !tile.clusters.empty();
    // An inverse transform hides best behind small tiles.
    const double turn = tile.bytes * trip.components / trip.capacity > weights.large_turn_share
                            ? weights.large_turn
                            : weights.small_turn;
    const double saved = trip.turns_back && !is_spread ? turn : 0;
    const double accesses = (is_spread ? weights.cluster_narrowness : 1) * narrowness(tile, weights) *
                            (trip.transposes ? weights.transposing_narrowness : 1) *
                            (trip.turns_back ? weights.turn_narrowness : 1) *
                            (trip.is_relayed ? weights.relayed_narrowness : 1);
    best = std::min(best, (wide_trip_cost(trip, tile, weights) - saved + accesses) *
                              std::pow(tile.waste, weights.waste_power));
  }
  const double split = trip.reduces ? weights.reducing_split : weights.split;
  const double arithmetic =
      weights.pass * std::pow(std::max(trip.passes - weights.hidden_passes, 0.0), 2) +
      (trip.turns_back ? weights.turn_bit * std::pow(std::max(trip.bits - weights.hidden_bits, 0.0), 2) : 0);
  return best + arithmetic + weights.spare_branch * trip.spare_branches + (trip.splits ? split : 0) +
         (trip.rivals_cluster ? weights.workspace : 0);
}

double cost_of(const TripsFeatures& plan, const Weights& weights) {
  double sum = 0;
  for (const TripFeatures& trip : plan.trips) sum += cost_of(trip, weights.trips);
  return sum;
}

}  // namespace heddle
