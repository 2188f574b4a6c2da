// Seeded random data. Each value is a function of its index, so a GPU can fill a huge array while the host
// computes just the few elements that it needs.
#pragma once

#include "runtime/reference/host_array.hpp"

namespace heddle::reference {

/// Word `index` of the SplitMix64 sequence (Steele, Lea and Flood, 2014) that starts from `seed`.
constexpr uint64_t random_word(uint64_t seed, uint64_t index) {
  uint64_t word = seed + (index + 1) * 0x9e3779b97f4a7c15;
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

/// Integers take their whole range either way.
enum class Fill {
  moderate,  ///< Floats of either sign and of magnitude 1/8 to 2, with every fraction bit random.
  any_bits,  ///< Infinities, NaNs and subnormals included.
};

/// Turns a random word into one real value, or one part of a complex value: (word & keep) | set.
struct BitPattern {
  uint64_t keep = 0;
  uint64_t set = 0;

  static BitPattern of(DType dtype, Fill fill = Fill::moderate);
  [[nodiscard]] uint64_t operator()(uint64_t word) const { return (word & keep) | set; }
};

HostArray random_array(DType dtype, const Extents& shape, uint64_t seed, Fill fill = Fill::moderate);

/// Positions in rising order: all `count` of them if they are at most `most`, else about that many, with the
/// first and the last among them.
Positions sample_positions(int64_t count, int64_t most, uint64_t seed);

}  // namespace heddle::reference
