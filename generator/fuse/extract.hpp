// Copies a group of anchors and sinks out of the graph, with the steps that they need, into a kernel.
#pragma once

#include "generator/fuse/kernel.hpp"
#include "generator/graph/graph.hpp"

namespace heddle {

/// What one kernel is to do.
struct Group {
  std::vector<StepId> anchors;  ///< Ascending.
  std::vector<Sink> sinks;
};

/// What the kernel sees of the graph around it.
struct Surroundings {
  const Graph& graph;
  /// Where the kernel loads a step from; nothing if it works that step out itself.
  std::function<std::optional<Array>(StepId)> memory;
  /// Whether a step has more than one use.
  std::function<bool(StepId)> is_shared;
  /// Of a lone sink's remap, whose domain then has that sink's shape.
  bool loads_take_all_views = false;
};

/// Empty if no tile can hold what the steps between the anchors bring together. A group that has no sink
/// yet gives a kernel that can only be measured.
std::optional<FusedKernel> extract(const Group& group, const Surroundings& surroundings);

}  // namespace heddle
