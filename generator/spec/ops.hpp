#pragma once

#include "generator/spec/canonical.hpp"
#include "generator/spec/sizes.hpp"
#include "generator/spec/spec.hpp"

namespace heddle::spec {

/// The elements of a spec's `ops`, each an object.
std::vector<Node> read_op_list(const Node& list);

/// Reads the op that comes after those already in `pipeline`, appends it, and returns its canonical form.
Canonical append_op(const Node& node, Pipeline& pipeline, Names& names);

}  // namespace heddle::spec
