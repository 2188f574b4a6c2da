#include "generator/cost/radix_model.hpp"

#include <algorithm>
#include <cmath>

namespace heddle {

double cost_of(const PassFeatures& pass, const RadixWeights& weights) {
  // The least that any radices could take is left out, so that passes of different sizes compare.
  constexpr double kLeastForEachBit = 3;
  double cost = -kLeastForEachBit * std::log2(pass.points);
  for (const PassFeatures::Line& line : pass.lines)
    cost += line.instructions + weights.twiddle * line.twiddled;
  cost += weights.imbalance * std::pow(pass.imbalance, 2) + weights.addresses;
  cost += weights.spare_branch * pass.spare_branches;
  for (const PassFeatures::End& end : pass.ends) {
    const double shortness = (end.is_ragged ? weights.ragged_row : weights.aligned_row) / end.row_bytes;
    cost += std::min(shortness, weights.worst_row) * (end.loads ? weights.loaded_row : 1);
  }
  return cost + weights.pass;
}

double cost_of(const RadixFeatures& radices, const Weights& weights) {
  double sum = 0;
  for (const PassFeatures& pass : radices.passes) sum += cost_of(pass, weights.radices);
  return sum;
}

}  // namespace heddle
