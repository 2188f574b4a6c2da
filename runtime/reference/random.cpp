#include "runtime/reference/random.hpp"

#include <algorithm>
#include <numeric>

namespace heddle::reference {

BitPattern BitPattern::of(DType dtype, Fill fill) {
  if (dtype == DType::boolean) return {1, 0};
  const int width = 8 * bytes_of(component_of(dtype));
  if (is_integer(dtype) || fill == Fill::any_bits) return {low_bits(width), 0};
  // The bias ends in two set bits, so leaving those two to chance gives the exponents -3 to 0.
  const FloatFormat format = format_of(dtype);
  return {uint64_t{1} << (width - 1) | low_bits(format.fraction_bits + 2),
          static_cast<uint64_t>(format.bias() - 3) << format.fraction_bits};
}

HostArray random_array(DType dtype, const Extents& shape, uint64_t seed, Fill fill) {
  HostArray array = HostArray::zeros(dtype, shape);
  const BitPattern pattern = BitPattern::of(dtype, fill);
  for (int64_t i = 0, count = array.count(); i < count; ++i) {
    array.set_bits(i, {pattern(random_word(seed, 2 * i)), pattern(random_word(seed, 2 * i + 1))});
  }
  return array;
}

Positions sample_positions(int64_t count, int64_t most, uint64_t seed) {
  Positions positions(std::min(count, most));
  if (count <= most) {
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }
  for (int64_t i = 0; i < most; ++i) positions[i] = static_cast<int64_t>(random_word(seed, i) % count);
  positions.front() = 0;
  positions.back() = count - 1;
  std::sort(positions.begin(), positions.end());
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

}  // namespace heddle::reference
