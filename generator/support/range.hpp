#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace heddle {

/// The integers from `least` to `most`. Arithmetic saturates far beyond any real address.
struct Range {
  static constexpr std::int64_t kLimit = std::int64_t{1} << 61;

  std::int64_t least = -kLimit;
  std::int64_t most = kLimit;

  [[nodiscard]] bool fits_32_bits() const {
    return least >= -std::numeric_limits<std::int32_t>::max() &&
           most <= std::numeric_limits<std::int32_t>::max();
  }
  [[nodiscard]] bool is_bounded() const { return least > -kLimit && most < kLimit; }

  friend Range operator+(Range a, Range b) {
    const bool no_least = a.least == -kLimit || b.least == -kLimit;
    const bool no_most = a.most == kLimit || b.most == kLimit;
    return {no_least ? -kLimit : saturate(a.least + b.least), no_most ? kLimit : saturate(a.most + b.most)};
  }
  friend Range operator*(Range a, Range b) {
    const auto times = [](__int128_t x, __int128_t y) { return saturate(x * y); };
    const auto [low, high] = std::minmax(
        {times(a.least, b.least), times(a.least, b.most), times(a.most, b.least), times(a.most, b.most)});
    return {low, high};
  }

 private:
  static std::int64_t saturate(__int128_t x) {
    return static_cast<std::int64_t>(std::clamp<__int128_t>(x, -kLimit, kLimit));
  }
};

}  // namespace heddle
