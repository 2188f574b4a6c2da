// Arrays in global memory, and loading and storing their elements.
#pragma once

#include "generator/builders/access.hpp"
#include "generator/builders/element.hpp"
#include "generator/spec/spec.hpp"

namespace heddle {

/// A user's array, a table or an intermediate, with the memory that it lies in.
struct Array : spec::Array {
  BufferArgument buffer;
  int alignment = kWidestAccess;  ///< Of its pointers, in bytes.
  bool aliased = false;           ///< The kernel both reads and writes this memory.
  int64_t ring = 0;  ///< If not 0, entries of the first axis that are this far apart share their memory.
  Index phase;       ///< Kernels draw its pointer back by so many elements, and `alignment` holds after that.

  /// The bytes of one element that lie together.
  [[nodiscard]] int contiguous_bytes() const { return bytes_of(planar ? component_of(dtype) : dtype); }
  /// Of its elements, with no gaps.
  [[nodiscard]] Size dense_bytes() const { return element_count(shape) * bytes_of(dtype); }
  /// From the pointer to the element, in elements.
  [[nodiscard]] Index offset_of(const Coordinates& at) const;
};

Array dense_array(std::string name, const Shape& shape, DType dtype, BufferArgument buffer);

/// The memory of the array's real parts or, if it is planar and `plane` is 1, of its imaginary parts.
Buffer buffer_of(KernelBuilder& kernel, const Array& array, int plane, bool written, ir::CacheHint hint);

/// The same memory, from the nearest address at or before its pointer that is a multiple of `elements`, and
/// of the widest access. It must not be planar.
Array drawn_back(KernelBuilder& kernel, Array array, bool written, int64_t elements);

std::vector<Element> load_array(KernelBuilder& kernel, const Array& array, const std::vector<Site>& sites,
                                ir::CacheHint hint = ir::CacheHint::read_only);

void store_array(KernelBuilder& kernel, const Array& array, const std::vector<Item>& items,
                 ir::CacheHint hint = ir::CacheHint::normal);

}  // namespace heddle
