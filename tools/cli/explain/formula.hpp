// An index formula as people write it in a kernel: an integer expression in C's syntax.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "generator/support/size.hpp"

namespace heddle::explain {

using Triple = std::array<int64_t, 3>;

struct ThreadPlace {
  Triple thread{};
  Triple block{};

  /// As in `thread (1, 0) of block (0, 2)`, with `rank` coordinates each.
  [[nodiscard]] std::string describe(size_t rank) const;
};

class Formula {
 public:
  /// Definitions such as `int i = ...;` may come first. `x`, `y` and `z` are a thread's place in the grid,
  /// unless those or `constants` say otherwise. Throws `invalid_argument`, and points at the place.
  Formula(std::string_view text, const Triple& block, const Triple& grid, const SizeValues& constants);

  /// In signed 64-bit arithmetic. Throws `std::domain_error` where C would give no result.
  int64_t operator()(const ThreadPlace& place);

 private:
  class Parser;

  enum class Op {
    constant,
    variable,
    choose,
    logical_or,
    logical_and,
    bit_or,
    bit_xor,
    bit_and,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    shift_left,
    shift_right,
    add,
    subtract,
    multiply,
    divide,
    remainder,
    min,
    max,
  };

  struct Node {
    Op op;
    std::array<int, 3> operands{};
    int64_t value = 0;  ///< Of a constant; or a variable's position.
  };

  [[nodiscard]] int64_t evaluate(int node) const;
  static int64_t combine(Op op, int64_t a, int64_t b);

  Triple block_;
  std::vector<Node> nodes_;
  std::vector<int> statements_;  ///< Each sets the next variable. The last is the result.
  /// threadIdx, blockIdx, x, y and z, and then one for each statement.
  std::vector<int64_t> variables_;
};

}  // namespace heddle::explain
