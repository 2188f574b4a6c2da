#pragma once

#include "generator/ir/ir.hpp"

namespace heddle::ir {

/// The same function, in which stores that follow each other under one guard stand in a branch, with all the
/// arithmetic that serves them alone. A warp whose threads all sit a pass out then skips it. Nothing moves
/// into a loop.
Function sink_into_guards(Function function);

}  // namespace heddle::ir
