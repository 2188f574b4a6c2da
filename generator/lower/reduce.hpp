// Lowers a `reduce` op to a reduction of one operator, with steps before and after it.
#pragma once

#include "generator/lower/value.hpp"

namespace heddle {

/// A loop can run only along an axis of the kernel's domain. So where a reduction takes a part of an axis
/// that a transform leaves alone, as in `(t k) f -> t f`, this splits that axis before the transform. `later`
/// are the ops after that, each the only reader of the one before.
void cut_digits_ahead(Axes& axes, const spec::Op& transform, const std::vector<const spec::Op*>& later);

/// The result is not empty.
void add_reduction(LoweredValue& value, const spec::Op& op, DType precision);

/// Readies uint64 for a sum, in which it wraps round where a cast would saturate.
void wrap_to_signed(Chain& terms);

}  // namespace heddle
