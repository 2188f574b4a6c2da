#pragma once

#include "generator/graph/step.hpp"

namespace heddle {

/// Applies a step that `is_pointwise` to the values at the given sites.
void apply_pointwise(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                     std::vector<Element>& values);

}  // namespace heddle
