#pragma once

#include "generator/spec/canonical.hpp"
#include "generator/spec/names.hpp"
#include "generator/spec/spec.hpp"

namespace heddle::spec {

/// The elements of a spec's `ops`, each an object.
std::vector<Node> read_op_list(const Node& list);

/// Reads those into a pipeline that has no ops yet, and records them. Returns the result of the last, or the
/// input if there are none.
ValueId read_ops(const std::vector<Node>& ops, Pipeline& pipeline, Names& names, Canonical& canonical);

}  // namespace heddle::spec
