// Where an array's elements lie relative to its pointer, once the launch's sizes are known.
#pragma once

#include "generator/spec/spec.hpp"
#include "runtime/reference/host_array.hpp"

namespace heddle::reference {

struct Placement {
  Placement(const spec::Array& array, const SizeValues& sizes);

  DType dtype;
  Extents shape;
  Extents strides;
  int64_t offset;
  int planes;      ///< 2 for a planar array.
  int unit_bytes;  ///< Of an element within one plane.
  /// The bytes [begin, end), counted from the pointer, hold every element. They include the pointer's place.
  int64_t begin = 0;
  int64_t end = 0;

  /// From the pointer to the element, in any plane.
  [[nodiscard]] int64_t byte_offset(int64_t position) const;
};

}  // namespace heddle::reference
