#include "generator/spec/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/limits.hpp"

namespace heddle::spec {
namespace {

/// Checks what is known before launch; the launcher checks the rest.
void check_reach(const Node& node, const Array& array) {
  __int128_t reach = array.offset.is_constant() ? std::abs(array.offset.constant()) : 0;
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (!array.shape[axis].is_constant() || !array.strides[axis].is_constant()) continue;
    reach += __int128_t{std::max<int64_t>(array.shape[axis].constant() - 1, 0)} *
             std::abs(array.strides[axis].constant());
  }
  if (reach > kMaxReach)
    node.fail("the strides and offset reach beyond the limit of 2^58 elements from the pointer");
}

}  // namespace

Shape read_shape(const Node& node, Names& names) {
  const std::vector<Node> extents = read_list(node);
  check_rank(node, extents.size());
  Shape shape;
  for (const Node& extent : extents) shape.push_back(names.read_size(extent, {.least = 0}));
  check_element_count(node, shape);
  return shape;
}

void read_layout(const Fields& fields, Array& array, Names& names, Canonical& canonical) {
  constexpr Bounds kWithinReach{-kMaxReach, kMaxReach};
  array.strides = dense_strides(array.shape);
  if (const auto node = fields.find("strides")) {
    const std::vector<Node> elements = read_list(*node);
    if (elements.size() != array.shape.size()) {
      node->fail(fmt::format("expected a stride for each of the {} axes of {}, found {}", array.shape.size(),
                             to_string(array.shape), elements.size()));
    }
    for (size_t i = 0; i < elements.size(); ++i)
      array.strides[i] = names.read_size(elements[i], kWithinReach);
    canonical.add("strides", array.strides);
  }
  if (const auto node = fields.find("offset")) array.offset = names.read_size(*node, kWithinReach);
  if (array.offset != 0) canonical.add("offset", array.offset);
  check_reach(fields.node(), array);

  if (const auto node = fields.find("planar"); node && read_boolean(*node)) {
    if (!is_complex(array.dtype))
      node->fail(fmt::format("only a complex array can be planar, not {}", name_of(array.dtype)));
    array.planar = true;
    canonical.add("planar", true);
  }
}

Array read_source(std::string_view name, const Node& node, Names& names, Canonical& parent) {
  const Fields fields(node, array_keys());
  Array array{std::string(name), read_shape(fields.at("shape"), names), read_dtype(fields.at("dtype"))};
  Canonical canonical;
  canonical.add("shape", array.shape);
  canonical.add("dtype", array.dtype);
  read_layout(fields, array, names, canonical);
  parent.add(name, canonical);
  return array;
}

}  // namespace heddle::spec
