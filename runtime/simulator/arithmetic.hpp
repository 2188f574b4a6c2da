// The IR's pure instructions, each as one loop over all threads of a block.
#pragma once

#include <cstdint>

#include "generator/ir/ir.hpp"
#include "generator/support/hardware.hpp"

namespace heddle::sim {

/// Arrays with one value per thread. Booleans are i32s of 0 or 1, and pointers i64s.
struct Columns {
  void* result;  ///< Never one of the operands.
  const void* a;
  const void* b;
  const void* c;
  std::int64_t immediate;
  int warps;
};

/// Safe on any values, since it also runs for the threads that a branch leaves out.
using ColumnFunction = void (*)(const Columns&);

constexpr bool is_wide(ir::Type type) {
  return type == ir::Type::i64 || type == ir::Type::f64 || type == ir::Type::pointer;
}

/// The loop for an arithmetic instruction whose last operand has the type `operand`, or null if the IR does
/// not define the op on these types. For `constant` it fills in the bits of `immediate`; for `advance`,
/// `immediate` is the unit in bytes.
ColumnFunction column_function(ir::Op op, ir::Type result, ir::Type operand);

}  // namespace heddle::sim
