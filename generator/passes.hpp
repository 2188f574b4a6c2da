// The passes that lead from a pipeline to scheduled kernels. `passes.cpp` is their list.
#pragma once

#include "generator/generate.hpp"
#include "generator/schedule/schedule.hpp"
#include "generator/table_pool.hpp"

namespace heddle {

/// All that is decided about a pipeline before any code is built. It borrows from the pipeline.
struct PipelinePlan {
  std::vector<ScheduledKernel> setup;  ///< They fill tables, once.
  ScheduledKernels launched;
  TablePool tables;
  Recipe recipe;  ///< With no tables or launches yet.
  std::vector<Choice> choices;
};

/// The pipeline as it is after a pass.
struct PassResult {
  std::string pass;
  std::string text;
};

/// Lists the result of each pass in `results`, unless that is null.
PipelinePlan plan_pipeline(const spec::Pipeline& pipeline, const Target& target,
                           const GenerateOptions& options = {}, std::vector<PassResult>* results = nullptr);

}  // namespace heddle
