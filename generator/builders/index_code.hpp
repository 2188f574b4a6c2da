// Turns indices and guards into instructions, in 32 bits wherever their ranges allow.
#pragma once

#include "generator/builders/kernel_builder.hpp"

namespace heddle {

/// i32 if that holds every value of the index, otherwise i64.
ir::Type type_for(const Index& index);

/// As an i32, a value that does not fit wraps.
ir::Value emit(KernelBuilder& kernel, const Index& index, ir::Type type);
ir::Value emit(KernelBuilder& kernel, const Condition& condition);

/// Gives an atom of the kind `taken` its value, for as long as that is visible.
void bind_taken(KernelBuilder& kernel, const Index& taken, ir::Value value);

/// Adds the block's part of the offset, then the thread's, then the launch's, so that neighbouring accesses
/// share as much as they can and only the first step may need 64 bits.
ir::Value advance(KernelBuilder& kernel, ir::Value pointer, const Index& offset);

}  // namespace heddle
