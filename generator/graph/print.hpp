// Graphs as text, for `heddle explain --passes` and for tests.
#pragma once

#include "generator/graph/graph.hpp"

namespace heddle {

/// Everything but its shapes. Views with one text share their loads, so it must leave out no parameter.
std::string to_string(const View& view);

/// Its name, and where it lies unless that is plain.
std::string to_string(const Array& array);

/// As in `%4 = map %3 * conj(%1) : complex64[8, 1024]`. `source` says what a source step reads.
std::string describe_step(Steps steps, StepId id, const std::function<std::string(size_t array)>& source);

/// A line for each step and each sink.
std::string to_string(const Graph& graph);

}  // namespace heddle
