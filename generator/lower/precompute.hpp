// Moves what no launch can change, such as a window made of coordinates or its spectrum, into tables that are
// filled when the plan is made.
#pragma once

#include "generator/lower/fourier.hpp"

namespace heddle {

/// Adds a graph to the lowering's setup if any table is worth having.
Graph precompute(Graph graph, const Lowering& lowering);

}  // namespace heddle
