// Ops that work along sharded axes, and so need collectives of their own.
#pragma once

#include "generator/rewrite/split/mesh.hpp"

namespace heddle::rewrite {

/// For a transform, a flip or a roll, which can take their axes one after another. It does those that are
/// whole, moves the sharding of another onto one of them, and goes on. `written` is the op in canonical form.
void apply_by_axes(Mesh& mesh, Sharded& value, const spec::Op& op, const Json& written,
                   const std::vector<int>& axes);

/// Leaves the reduced axes with an extent of 1.
void reduce_across(Mesh& mesh, Tasks& tasks, Sharded& value, const spec::Op& op, const Json& function);

}  // namespace heddle::rewrite
