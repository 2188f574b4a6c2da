#pragma once

#include "generator/ir/ir.hpp"

namespace heddle::sim {

/// Throws a `Fault` unless the function obeys ir.hpp's rules on types, operands, branches and visibility.
/// What passes also prints as valid CUDA, so tests that only simulate still notice a builder's slip.
void validate(const ir::Function& function);

}  // namespace heddle::sim
