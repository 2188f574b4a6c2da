// Lowers the ops that only move elements.
#pragma once

#include "generator/lower/value.hpp"
#include "generator/support/check.hpp"

namespace heddle {

/// The ops of one argument that `add_view_op` lowers.
template <class Action>
concept ViewOp = OneOf<Action, spec::Reshape, spec::Transpose, spec::Rearrange, spec::Repeat, spec::Flip,
                       spec::Roll, spec::Slice, spec::Pick, spec::Pad, spec::Frame, spec::Checkerboard,
                       spec::Uncheckerboard, spec::AsReal, spec::AsComplex>;

/// Whether the op moves elements along some axes, each apart from the others, and adds none.
bool keeps_to_axes(const spec::Op& op);

/// Applies a `ViewOp`. One that `keeps_to_axes` acts only along
/// those that are `due`.
void add_view_op(LoweredValue& value, const spec::Op& op, const std::function<bool(int axis)>& due);

// Parts of such ops, which move no element of a spectrum that they can leave in place.
void add_reshape(LoweredValue& value, const Shape& shape);
void add_transpose(LoweredValue& value, const std::vector<int>& axes);

}  // namespace heddle
