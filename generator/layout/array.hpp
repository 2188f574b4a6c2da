// Arrays in global memory.
#pragma once

#include "generator/layout/index.hpp"
#include "generator/recipe.hpp"
#include "generator/spec/spec.hpp"
#include "generator/support/hardware.hpp"

namespace heddle {

/// A user's array, a table or an intermediate, with the memory that it lies in.
struct Array : spec::Array {
  BufferArgument buffer;
  int alignment = kWidestAccess;  ///< Of its pointers, in bytes.
  bool aliased = false;           ///< The kernel both reads and writes this memory.
  int64_t ring = 0;               ///< If not 0, entries that are this far apart share their memory.
  int entry_axes = 1;             ///< So many leading axes number those entries.
  Index phase;  ///< Kernels draw its pointer back by so many elements, and `alignment` holds after that.
  /// If not 0, the array is rows in the registers of a device function's caller: see tile/held.hpp.
  int holders = 0;
  bool has_length = false;  ///< In its shape: see fuse/lengths.hpp.
  /// If not negative, a team adds the number of its part of a reduction to the coordinate along this axis.
  int part_axis = -1;
  Size gaps = 0;  ///< Of an array between kernels: the elements that its strides leave out.

  /// Of its elements, with no gaps.
  [[nodiscard]] Size dense_bytes() const { return element_count(shape) * bytes_of(dtype); }
  [[nodiscard]] Size allocated_bytes() const { return dense_bytes() + gaps * bytes_of(dtype); }
  [[nodiscard]] bool is_dense() const { return strides == dense_strides(shape) && offset == 0 && !planar; }
  /// Whether it would be dense with its axes in some order.
  [[nodiscard]] bool is_packed() const;
  /// Whether any stretch of its `allocated_bytes` may be asked for.
  [[nodiscard]] bool takes_prefetches() const {
    return alignment >= kWidestAccess && (is_packed() || gaps != 0) && !is_empty();
  }
  [[nodiscard]] bool is_empty() const { return element_count(shape) == 0; }
  /// Whether it has any elements in that buffer.
  [[nodiscard]] bool lies_in(const BufferArgument& other) const {
    return buffer.role == other.role && buffer.index == other.index && !is_empty();
  }
  /// From the pointer to the element, in elements.
  [[nodiscard]] Index offset_of(const Coordinates& at) const;
};

Array dense_array(std::string name, const Shape& shape, DType dtype, BufferArgument buffer);

/// Whether elements with the same coordinates lie at the same place from each array's pointer.
bool lie_alike(const Array& a, const Array& b);

}  // namespace heddle
