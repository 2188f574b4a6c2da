// Lays out the arrays between kernels.
#pragma once

#include "generator/graph/graph.hpp"

namespace heddle {

/// For the step's result, in a workspace buffer of that number. It is dense, but for the parts of a
/// reduction.
Array intermediate(const Step& step, int number);

/// The same, unless the step is a factor of a product of matrices whose terms lie along its rows. Lanes take
/// neighbouring results of that, so those then lie side by side, and each row of them starts a line.
Array intermediate(const Graph& graph, const std::vector<std::vector<StepId>>& readers, StepId step);

}  // namespace heddle
