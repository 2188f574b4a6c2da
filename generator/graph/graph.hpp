// A graph of steps: a whole job, before anything says which kernel does what.
//
//     %0 = b            %2 = input        %4 = map %3 * conj(%1)
//     %1 = fft %0       %3 = fft %2       %5 = ifft %4              output = %5
#pragma once

#include <optional>

#include "generator/graph/step.hpp"
#include "generator/layout/array.hpp"

namespace heddle {

/// A step whose result is written to an array. Several may each fill a part of one buffer.
struct Sink {
  StepId step;
  Array array;
  std::optional<BufferArgument> overwrites = {};  ///< The buffer that has the same memory.
};

struct Graph {
  std::vector<Array> sources;
  std::vector<Step> steps;  ///< Each after its inputs.
  std::vector<Sink> sinks;

  StepId add(Step step);
  StepId add_source(Array array);
  /// Null unless the step is a source.
  [[nodiscard]] const Array* source_at(StepId step) const;
  /// For each step, those that read it, once each.
  [[nodiscard]] std::vector<std::vector<StepId>> readers() const;
};

/// The same graph without the steps and sources that no sink needs.
Graph prune(const Graph& graph);

/// The steps that `from` is made of, itself included, in any order. The search goes no further than a step
/// that `is_leaf`, unless that is `from`.
std::vector<StepId> upstream(Steps steps, StepId from, const std::function<bool(StepId)>& is_leaf);

}  // namespace heddle
