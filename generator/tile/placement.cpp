#include "generator/tile/placement.hpp"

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

}  // namespace heddle
