// Prepares a function for execution: picks each instruction's function, resolves jumps and pointer units, and
// gives each value a column of storage, which is reused after its last reader so that a block's state stays
// in cache.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "generator/ir/ir.hpp"
#include "runtime/simulator/arithmetic.hpp"

namespace heddle::sim {

struct Decoded {
  ir::Id id = 0;  ///< Of its instruction.
  ir::Op op = ir::Op::constant;
  ColumnFunction compute = nullptr;  ///< Of those that are plain arithmetic.
  /// Bits for a constant or a parameter, a byte offset for an access, for `begin_if` and `begin_else` the
  /// place that ends the branch, and for either end of a loop the other.
  std::int64_t immediate = 0;
  bool counted = true;     ///< Whether a GPU would issue an instruction for it.
  bool in_unison = false;  ///< Of a `begin_loop`: whether the loop has a barrier or a shuffle.
  int lanes = 1;           ///< Of a load or a store.
  std::array<int, 4> results{};
  std::array<int, 6> operands{};
};

struct Code {
  std::vector<Decoded> instructions;
  int columns = 1;
  int depth = 0;  ///< Of branches and loops within each other.
  /// Per parameter, and last for shared memory: the size of its narrowest access.
  std::vector<int> narrowest_access;
};

/// `arguments` holds the bits of each parameter.
Code decode(const ir::Function& function, const std::vector<std::uint64_t>& arguments);

}  // namespace heddle::sim
