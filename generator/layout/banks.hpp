// Counts the wavefronts in which the banks of shared memory serve one warp's access.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "generator/support/hardware.hpp"

namespace heddle {

/// Wide accesses are served a half or a quarter of a warp at a time, each in as many wavefronts as one bank
/// has words.
class BankCounter {
 public:
  explicit BankCounter(int access_bytes)
      : shift_(std::countr_zero(static_cast<unsigned>(std::max(access_bytes, kBankBytes)))),
        slots_(kLineBytes >> shift_) {}

  /// Lanes come in rising order.
  void add(int lane, std::int64_t byte_offset) {
    if (lane / slots_ != phase_) {
      phase_ = lane / slots_;
      total_ += std::exchange(worst_, 0);
      count_ = 0;
      depth_ = {};
    }
    const std::int64_t slot = byte_offset >> shift_;
    if (std::find(seen_.begin(), seen_.begin() + count_, slot) != seen_.begin() + count_) return;
    seen_[count_++] = slot;
    worst_ = std::max(worst_, ++depth_[slot & (slots_ - 1)]);
  }

  [[nodiscard]] int wavefronts() const { return total_ + worst_; }

 private:
  int shift_;
  int slots_;  ///< Accesses in one row of banks.
  int total_ = 0;
  // Of the lanes that are served together.
  int phase_ = 0;
  int worst_ = 0;
  int count_ = 0;
  std::array<std::int64_t, kWarp> seen_{};
  std::array<int, kWarp> depth_{};
};

}  // namespace heddle
