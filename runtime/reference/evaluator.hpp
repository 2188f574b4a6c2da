#pragma once

#include "runtime/reference/reference.hpp"

namespace heddle::reference {

/// The elements of each output at its own list of positions.
std::vector<std::vector<Estimate>> evaluate_outputs(const spec::Pipeline& pipeline, const Inputs& inputs,
                                                    const std::vector<Positions>& positions);

/// The same for any one value.
std::vector<Estimate> evaluate_value(const spec::Pipeline& pipeline, const Inputs& inputs,
                                     spec::ValueId value, const Positions& positions);

}  // namespace heddle::reference
