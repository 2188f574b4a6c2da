#include "runtime/reference/placement.hpp"

#include <algorithm>

namespace heddle::reference {

Placement::Placement(const spec::Array& array, const SizeValues& sizes)
    : dtype(array.dtype),
      shape(evaluate(array.shape, sizes)),
      strides(evaluate(array.strides, sizes)),
      offset(array.offset.evaluate(sizes)),
      planes(array.planes()),
      unit_bytes(bytes_of(dtype) / planes) {
  if (count_of(shape) == 0) return;
  int64_t lowest = offset;
  int64_t highest = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    (strides[axis] < 0 ? lowest : highest) += (shape[axis] - 1) * strides[axis];
  }
  begin = std::min<int64_t>(lowest, 0) * unit_bytes;
  end = std::max<int64_t>(highest + 1, 0) * unit_bytes;
}

int64_t Placement::byte_offset(int64_t position) const {
  int64_t units = offset;
  for (size_t axis = shape.size(); axis-- > 0;) {
    units += position % shape[axis] * strides[axis];
    position /= shape[axis];
  }
  return units * unit_bytes;
}

}  // namespace heddle::reference
