#include "runtime/reference/host_array.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace heddle::reference {

static_assert(std::endian::native == std::endian::little);

Extents evaluate(const Shape& shape, const SizeValues& sizes) {
  Extents extents;
  for (const Size& extent : shape) extents.push_back(extent.evaluate(sizes));
  return extents;
}

int64_t count_of(const Extents& shape) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

Positions all_positions(const Extents& shape) {
  Positions positions(count_of(shape));
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

void unravel(int64_t position, const Extents& shape, Extents& coordinates) {
  coordinates.resize(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = position % shape[axis];
    position /= shape[axis];
  }
}

int64_t ravel(const Extents& coordinates, const Extents& shape) {
  int64_t position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + coordinates[axis];
  return position;
}

std::string describe_position(int64_t position, const Extents& shape) {
  Extents coordinates;
  unravel(position, shape, coordinates);
  return to_string(Shape(coordinates.begin(), coordinates.end()));
}

HostArray HostArray::zeros(DType dtype, Extents shape) {
  std::vector<std::byte> bytes(count_of(shape) * bytes_of(dtype));
  return {dtype, std::move(shape), std::move(bytes)};
}

Bits HostArray::bits(int64_t position) const {
  const int width = bytes_of(component_of(dtype));
  const std::byte* element = bytes.data() + position * bytes_of(dtype);
  Bits parts{};
  std::memcpy(parts.data(), element, width);
  if (is_complex(dtype)) std::memcpy(&parts[1], element + width, width);
  return parts;
}

void HostArray::set_bits(int64_t position, const Bits& element) {
  const int width = bytes_of(component_of(dtype));
  std::byte* place = bytes.data() + position * bytes_of(dtype);
  std::memcpy(place, element.data(), width);
  if (is_complex(dtype)) std::memcpy(place + width, &element[1], width);
}

}  // namespace heddle::reference
