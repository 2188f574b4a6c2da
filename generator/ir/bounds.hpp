// What the instructions alone tell of their integers' ranges. Unlike an `Index`, this holds for threads that
// sit a round out too.
#pragma once

#include "generator/ir/ir.hpp"

namespace heddle::ir {

/// For each instruction, a loose bound on its value read as unsigned.
std::vector<std::uint64_t> upper_bounds(const Function& function);

/// Whether a value with this bound is the same read as signed.
bool is_natural(std::uint64_t bound, Type type);

/// The same function, with `true` for each comparison that those bounds prove.
Function fold_comparisons(Function function);

}  // namespace heddle::ir
