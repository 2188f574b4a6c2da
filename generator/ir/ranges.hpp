// Signed ranges of integers, which tell where 32 bits will do for the int64 arithmetic of a `map`.
#pragma once

#include <span>

#include "generator/ir/ir.hpp"
#include "generator/support/range.hpp"

namespace heddle::ir {

/// The range of the instruction that follows those whose ranges are `known`. Where it may wrap, or is no
/// integer, that is all of its type.
Range next_range(std::span<const Instruction> body, std::span<const Range> known);

}  // namespace heddle::ir
