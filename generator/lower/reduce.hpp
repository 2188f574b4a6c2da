// Lowers a `reduce` op to a reduction of one operator, with steps before and after it.
#pragma once

#include "generator/lower/value.hpp"

namespace heddle {

/// The result is not empty.
void add_reduction(LoweredValue& value, const spec::Op& op, DType precision);

}  // namespace heddle
