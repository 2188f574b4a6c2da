#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"
#include "generator/graph/step.hpp"

namespace heddle {

struct PointwiseInput {
  std::span<const Element> values;
  DType dtype;
};

/// The results at some sites of a step that `is_pointwise`, from its inputs' values there.
std::vector<Element> apply_pointwise(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                                     const std::vector<PointwiseInput>& inputs);

}  // namespace heddle
