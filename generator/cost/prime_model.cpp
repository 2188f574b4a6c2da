#include "generator/cost/prime_model.hpp"

namespace heddle {
namespace {

double butterflies_cost(const ButterflyFeatures& butterflies, const PrimeWeights& weights) {
  return (butterflies.instructions + weights.exchange * (butterflies.passes - 1)) *
         (butterflies.has_odd_radices ? weights.odd_radices : 1) *
         (butterflies.has_large_radix ? weights.large_radix : 1);
}

double method_cost(const PrimeFeatures& features, const PrimeWeights& weights) {
  const double butterflies = butterflies_cost(features.butterflies, weights);
  if (features.method == PrimeFeatures::Method::butterflies)
    return butterflies * (features.real ? weights.real : 1);
  if (features.method == PrimeFeatures::Method::rader) return 2 * butterflies + weights.rader;
  const double padded = features.padded_length;
  const double crowding =
      padded > features.room ? weights.overflow : 1 + weights.fullness * padded / features.room;
  return ((2 * butterflies + weights.product) * padded / features.convolved_length + weights.chirp) *
         crowding;
}

}  // namespace

double cost_of(const PrimeFeatures& features, const Weights& weights) {
  const double cost = method_cost(features, weights.primes);
  if (features.small_radix == 1) return cost;
  const double digit = butterflies_cost(features.small_butterflies, weights.primes) +
                       (features.is_one_trip ? weights.primes.digit : weights.primes.trip);
  return (cost + digit) * features.small_branches / features.small_radix;
}

}  // namespace heddle
