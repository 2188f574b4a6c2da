// A logical array in host memory, as a .npy file holds it: dense, in C order, complex parts interleaved.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "generator/support/size.hpp"
#include "runtime/reference/number.hpp"

namespace heddle::reference {

using Extents = std::vector<int64_t>;
/// Elements are named by their position in C order.
using Positions = std::vector<int64_t>;

Extents evaluate(const Shape& shape, const SizeValues& sizes);
int64_t count_of(const Extents& shape);
Positions all_positions(const Extents& shape);
/// Fills `coordinates`, which keeps its storage from call to call.
void unravel(int64_t position, const Extents& shape, Extents& coordinates);
int64_t ravel(const Extents& coordinates, const Extents& shape);
/// As in `[3, 0, 17]`.
std::string describe_position(int64_t position, const Extents& shape);

struct HostArray {
  DType dtype = DType::float32;
  Extents shape;
  std::vector<std::byte> bytes;

  static HostArray zeros(DType dtype, Extents shape);

  [[nodiscard]] int64_t count() const { return count_of(shape); }
  [[nodiscard]] Bits bits(int64_t position) const;
  [[nodiscard]] Complex value(int64_t position) const { return decode(dtype, bits(position)); }
  void set_bits(int64_t position, const Bits& element);
  void set_value(int64_t position, Complex number) { set_bits(position, encode(dtype, number)); }

  friend bool operator==(const HostArray&, const HostArray&) = default;
};

}  // namespace heddle::reference
