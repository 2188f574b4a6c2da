// Reads the keys that describe an array, whether it is the input, an operand or an output.
#pragma once

#include "generator/spec/canonical.hpp"
#include "generator/spec/names.hpp"

namespace heddle::spec {

inline Words array_keys() { return {"shape", "dtype", "strides", "offset", "planar"}; }

Shape read_shape(const Node& node, Names& names);
/// Reads where the elements of an array lie, once its shape and type are known.
void read_layout(const Fields& fields, Array& array, Names& names, Canonical& canonical);
/// Reads the input or an operand, and records it in `parent` under its name.
Array read_source(std::string_view name, const Node& node, Names& names, Canonical& parent);

}  // namespace heddle::spec
