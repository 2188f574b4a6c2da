// Lowers a pipeline's ops to steps.
#pragma once

#include "generator/lower/fourier.hpp"

namespace heddle {

Job lower(const spec::Pipeline& pipeline, const Lowering& lowering);

/// One of the user's arrays, of whose pointers nothing is known but that they are aligned to an element.
Array user_array(const spec::Array& array, BufferArgument::Role role, int index = 0);

}  // namespace heddle
