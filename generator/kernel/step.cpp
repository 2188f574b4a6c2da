#include "generator/kernel/step.hpp"

namespace heddle {

bool is_pointwise(const Step& step) {
  return step.as<Step::Cast>() || step.as<Step::Map>() || step.as<Step::Twiddle>() || step.as<Step::Chirp>();
}

bool can_push(const Step& step) {
  if (const auto* view = step.as<View>()) return has_inverse(*view);
  return is_pointwise(step) || step.as<Step::AsReal>() || step.as<Step::Fold>();
}

}  // namespace heddle
