// The planner: from a pipeline to kernels, each with a schedule.
//
//   lower       ops become steps, and transforms become digits that fit on chip
//   partition   steps are cut into kernels
//   placement   the arrays between kernels get memory
//   assumptions the variant's facts go into the sizes; nothing before depends on the variant
//   schedules   each kernel's candidates are listed and ranked
//   relay       kernels whose intermediates fit L2 may run as one
#pragma once

#include "generator/generate.hpp"
#include "generator/schedule/relay.hpp"

namespace heddle {

/// It borrows from the spec's expressions.
struct PipelinePlan {
  std::vector<PlannedKernel> setup;
  std::vector<PlannedKernel> kernels;
  std::optional<Relay> relay;  ///< Takes the place of `kernels` in large launches.
  TablePool tables;
  Recipe recipe;  ///< With no tables or launches yet.
  std::vector<Choice> choices;
};

PipelinePlan plan_pipeline(const spec::Pipeline& pipeline, const Target& target,
                           const GenerateOptions& options = {});

}  // namespace heddle
