#include "generator/tile/placement.hpp"

#include <algorithm>

namespace heddle {

Distribution Placement::along_dimensions() const {
  Distribution along = *distribution;
  if (cascade == nullptr) return along;
  for (Digit& digit : along.digits) {
    const Factor& factor = cascade->factors[digit.axis];
    digit = {factor.dimension, digit.extent,
             digit.weight * (end == kLoad ? factor.input_weight : factor.output_weight)};
  }
  return along;
}

int64_t butterfly_points(const Cascade& cascade, size_t pass) {
  int64_t points = 1;
  for (const Digit& digit : cascade.passes[pass].digits)
    points *= cascade.factors[digit.axis].pass == static_cast<int>(pass) ? digit.extent : 1;
  return points;
}

std::optional<std::vector<int>> mirror_factors(const Cascade& cascade, const Cascade& next) {
  if (cascade.factors.size() != next.factors.size()) return std::nullopt;
  std::vector<int> mirrors;
  for (const Factor& factor : cascade.factors) {
    const auto mirror = std::ranges::find_if(next.factors, [&](const Factor& other) {
      return other.dimension == factor.dimension && other.radix == factor.radix &&
             other.input_weight == factor.output_weight && other.halved == factor.halved;
    });
    if (mirror == next.factors.end()) return std::nullopt;
    mirrors.push_back(static_cast<int>(mirror - next.factors.begin()));
  }
  return mirrors;
}

}  // namespace heddle
