// Loading and storing the elements of arrays in global memory.
#pragma once

#include "generator/builders/access.hpp"
#include "generator/builders/element.hpp"
#include "generator/layout/array.hpp"

namespace heddle {

/// The memory of the array's real parts or, if it is planar and `plane` is 1, of its imaginary parts.
Buffer buffer_of(KernelBuilder& kernel, const Array& array, int plane, bool written, ir::CacheHint hint);

/// All the memory up to the array's last element, along one axis. If need be it is drawn back, to start on a
/// vector of so many elements.
Array flattened(KernelBuilder& kernel, Array array, bool written, int64_t elements);

std::vector<Element> load_array(KernelBuilder& kernel, const Array& array, const std::vector<Site>& sites,
                                ir::CacheHint hint = ir::CacheHint::read_only);

void store_array(KernelBuilder& kernel, const Array& array, const std::vector<Item>& items,
                 ir::CacheHint hint = ir::CacheHint::normal);

/// Atomically, so that items may have the same site.
void add_to_array(KernelBuilder& kernel, const Array& array, const std::vector<Item>& items);

}  // namespace heddle
