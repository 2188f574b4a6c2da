// Judges a gradient by the CPU reference alone: along a random direction, it must give the rate at which the
// spec's outputs change along random seeds.
#pragma once

#include "generator/rewrite/gradient.hpp"
#include "tests/support/trial.hpp"

namespace heddle::test {

struct Verdict {
  std::string failure;     ///< Empty if the gradient is right, or cannot be judged.
  bool is_judged = false;  ///< The spec is finite and smooth at the point, and changes there.
  bool is_linear = false;  ///< It was also put to the dot-product test, and passed.
  Trial gradient = {};     ///< The gradient itself, at the same sizes.
};

/// The same spec with every float in float64, and every array dense and apart from the others.
Trial in_float64(Trial trial);

/// With respect to everything that has a gradient. `tamper` may edit the gradient's text.
Verdict judge_gradient(const Trial& trial, const std::function<void(std::string&)>& tamper = {});

}  // namespace heddle::test
