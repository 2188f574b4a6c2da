#pragma once

#include "generator/ir/ir.hpp"

namespace heddle::ir {

/// The same function for a GPU, which has no dead values: whatever used a `confine` uses its operand.
Function drop_confinements(Function function);

}  // namespace heddle::ir
