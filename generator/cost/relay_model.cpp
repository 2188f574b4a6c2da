#include "generator/cost/relay_model.hpp"

#include <algorithm>
#include <cmath>

namespace heddle {
namespace {

double shortfall(double has, double needs, double power) {
  return std::pow(std::max(needs / has, 1.0), power);
}

/// The time of a relay, over that of its schedules run apart.
double relayed_share(const RelayFeatures& relay, const RelayWeights& weights) {
  double sum = 0;
  for (const double bytes : relay.tile_bytes) {
    // Each block waits for its turn, which only large tiles and many bytes under way can hide.
    sum += shortfall(bytes, relay.processor_shared_bytes * weights.tile, weights.tile_power) *
           shortfall(bytes * relay.resident, relay.processor_shared_bytes * weights.resident,
                     weights.resident_power);
  }
  // Unless the lag outlasts the blocks that are under way, later kernels stand and wait.
  const double waiting =
      shortfall(relay.lag_tiles, weights.lag * relay.resident * relay.processors, weights.lag_power);
  const double thousands = std::max(relay.instructions - weights.cached_instructions, 0.0) / 1000;
  const double crowding = std::pow(std::min(relay.resident, weights.most_resident) / 2,
                                   weights.code_power * thousands - weights.overlap_power);
  return weights.share * sum / static_cast<double>(relay.tile_bytes.size()) * waiting * crowding *
         (relay.has_longest_ring ? weights.longest_ring : 1);
}

}  // namespace

double cost_of(const RelayFeatures& relay, const Weights& weights) {
  return relay.cycles_apart * (relay.tile_bytes.empty() ? 1 : relayed_share(relay, weights.relay));
}

}  // namespace heddle
