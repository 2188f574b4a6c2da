#include "generator/builders/array.hpp"

#include "generator/builders/index_code.hpp"
#include "generator/builders/interior.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

int parts_per_plane(const Array& array) { return is_complex(array.dtype) && !array.planar ? 2 : 1; }

void append_accesses(const Array& array, const Coordinates& at, const Condition& live,
                     std::vector<Access>& accesses) {
  const int parts = parts_per_plane(array);
  const Index first = live.is_never() ? Index() : array.offset_of(at) * parts;
  for (int part = 0; part < parts; ++part) accesses.push_back({first + part, live});
}

void write_array(KernelBuilder& kernel, const Array& array, const std::vector<Item>& items,
                 ir::CacheHint hint, decltype(store) write) {
  std::vector<Access> accesses;
  std::array<ir::Values, 2> planes;
  for (const Item& item : items) {
    append_accesses(array, item.site.at, item.site.live && item.unique, accesses);
    planes[0].push_back(item.value.re);
    if (item.value.im) planes[array.planar ? 1 : 0].push_back(item.value.im);
  }
  for (int plane = 0; plane < array.planes(); ++plane) {
    write(kernel, buffer_of(kernel, array, plane, true, hint), accesses, planes[plane]);
  }
}

/// The same memory, from the nearest address at or before its pointer that is a multiple of `elements`, and
/// of the widest access. It must not be planar.
Array drawn_back(KernelBuilder& kernel, Array array, bool written, int64_t elements) {
  const int bytes = array.plane_bytes();
  const int64_t count = std::max<int64_t>(elements, kWidestAccess / bytes);
  const ir::Value pointer = buffer_of(kernel, array, 0, written, ir::CacheHint::normal).pointer;
  const ir::Value address = kernel.ir().add(ir::Op::low_word, ir::Type::i32, {pointer});
  array.phase = Index::variable(written ? "store_phase" : "load_phase", count, kByLaunch);
  kernel.bind(array.phase, apply(ir::Op::remainder, apply(ir::Op::quotient, address, address.like(bytes)),
                                 address.like(static_cast<double>(count))));
  array.alignment = kWidestAccess;
  return array;
}

}  // namespace

Buffer buffer_of(KernelBuilder& kernel, const Array& array, int plane, bool written, ir::CacheHint hint) {
  BufferArgument argument = array.buffer;
  argument.plane = plane;
  const ir::Type type = register_type(array.dtype);
  const ir::Parameter parameter{.name = array.name + (!array.planar ? ""
                                                      : plane == 0  ? "_re"
                                                                    : "_im"),
                                .unit_bytes = bytes_of(component_of(array.dtype)),
                                .unit_is_float = is_float(type),
                                .written = written,
                                .aliased = array.aliased};
  if (array.aliased && hint != ir::CacheHint::streaming) hint = ir::CacheHint::normal;
  const ir::Value pointer =
      advance(kernel, kernel.pointer(argument, parameter), -array.phase * parts_per_plane(array));
  return {pointer, parameter.unit_bytes, type, array.alignment, hint, array.aliased};
}

Array flattened(KernelBuilder& kernel, Array array, bool written, int64_t elements) {
  Size last = array.offset;
  for (size_t axis = 0; axis < array.shape.size(); ++axis)
    last = last + (array.shape[axis] - 1) * array.strides[axis];
  array.shape = {last + 1};
  array.strides = {1};
  array.offset = 0;
  const bool is_aligned = array.alignment >= std::min<int64_t>(elements * array.plane_bytes(), kWidestAccess);
  return is_aligned ? array : drawn_back(kernel, array, written, elements);
}

std::vector<Element> load_array(KernelBuilder& kernel, const Array& array, const std::vector<Site>& sites,
                                ir::CacheHint hint) {
  if (array.is_empty()) {
    // No site is live, and the launch need not give a pointer.
    const Element nothing = element_from_bits(kernel.ir(), array.dtype, 0);
    return std::vector<Element>(sites.size(), nothing);
  }
  std::vector<Access> accesses;
  for (const Site& site : sites) append_accesses(array, site.at, site.live, accesses);
  const auto load_plane = [&](int plane) {
    const Buffer buffer = buffer_of(kernel, array, plane, false, hint);
    return array.has_length ? load_by_interior(kernel, buffer, accesses) : load(kernel, buffer, accesses);
  };
  const ir::Values first = load_plane(0);
  const ir::Values second = array.planar ? load_plane(1) : ir::Values(sites.size());
  std::vector<Element> elements;
  for (size_t i = 0; i < sites.size(); ++i) {
    elements.push_back(parts_per_plane(array) == 2 ? Element{first[2 * i], first[2 * i + 1]}
                                                   : Element{first[i], second[i]});
  }
  return elements;
}

void store_array(KernelBuilder& kernel, const Array& array, const std::vector<Item>& items,
                 ir::CacheHint hint) {
  write_array(kernel, array, items, hint, store);
}

void add_to_array(KernelBuilder& kernel, const Array& array, const std::vector<Item>& items) {
  write_array(kernel, array, items, ir::CacheHint::normal, add_atomically);
}

}  // namespace heddle
