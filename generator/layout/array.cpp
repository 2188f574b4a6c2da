#include "generator/layout/array.hpp"

#include <utility>

#include "generator/layout/division.hpp"
#include "generator/layout/tiling.hpp"

namespace heddle {

Index Array::offset_of(const Coordinates& at) const {
  if (part_axis >= 0) return dot(at, strides) + offset + part_number() * strides[part_axis];
  if (ring == 0) return dot(at, strides) + offset;
  Coordinates wrapped = at;
  Index entry;
  for (int axis = 0; axis < entry_axes; ++axis) entry = entry * shape[axis] + std::exchange(wrapped[axis], 0);
  wrapped[entry_axes - 1] = divide(recombine(entry), ring).remainder;
  return dot(wrapped, strides) + offset;
}

bool Array::is_packed() const {
  Size stride = 1;
  std::vector<bool> is_taken(shape.size());
  for (size_t count = 0; count < shape.size(); ++count) {
    size_t next = 0;
    while (next < shape.size() && (is_taken[next] || (shape[next] != 1 && strides[next] != stride))) ++next;
    if (next == shape.size()) return false;
    is_taken[next] = true;
    stride = stride * shape[next];
  }
  return offset == 0 && !planar;
}

Array dense_array(std::string name, const Shape& shape, DType dtype, BufferArgument buffer) {
  return {{std::move(name), shape, dtype, dense_strides(shape)}, std::move(buffer)};
}

bool lie_alike(const Array& a, const Array& b) {
  return a.shape == b.shape && a.strides == b.strides && a.offset == b.offset &&
         a.plane_bytes() == b.plane_bytes();
}

}  // namespace heddle
