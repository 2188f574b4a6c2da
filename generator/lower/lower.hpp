// Lowers a pipeline's ops to a graph of steps, with every transform cut into digits that fit on chip.
#pragma once

#include "generator/lower/fourier.hpp"

namespace heddle {

/// The graph borrows from the pipeline. It has no sink for an output with no elements.
Graph lower(const spec::Pipeline& pipeline, const Lowering& lowering);

}  // namespace heddle
