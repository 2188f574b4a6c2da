// Follows dead values through a block's registers: see ir.hpp.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/simulator/decode.hpp"

namespace heddle::sim {

/// Has a bit for each byte of each value, since narrow elements share their words.
class DeadValues {
 public:
  using Bytes = std::uint8_t;
  static constexpr Bytes kAllBytes = 0xff;

  DeadValues(int columns, int threads)
      : threads_(threads), bytes_(static_cast<std::size_t>(columns) * threads), any_(columns) {}

  [[nodiscard]] bool any_in(int column) const { return any_[column] != 0; }
  [[nodiscard]] Bytes at(int column, int thread) const { return any_in(column) ? row(column)[thread] : 0; }

  void revive(int column) { any_[column] = 0; }
  void kill(int column, int thread, Bytes bytes);
  void replace(int column, int thread, Bytes bytes);

  /// Marks the result of an arithmetic step. `condition` holds its boolean operand, if it has one.
  void follow(const Decoded& step, const std::uint32_t* condition);

 private:
  [[nodiscard]] const Bytes* row(int column) const {
    return &bytes_[static_cast<std::size_t>(column) * threads_];
  }
  [[nodiscard]] Bytes* row(int column) { return &bytes_[static_cast<std::size_t>(column) * threads_]; }

  int threads_;
  std::vector<Bytes> bytes_;
  /// For each column, whether it has a dead value. If not, its `bytes_` are stale. Column 0 never has one.
  std::vector<std::uint8_t> any_;
};

}  // namespace heddle::sim
