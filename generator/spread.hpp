// A few clusters leave most of the GPU idle, and take twice as long as two trips of small tiles. So a plan
// that is one kernel of clusters also gets two kernels that spread a small launch over the GPU.
#pragma once

#include "generator/passes.hpp"

namespace heddle {

/// Plans the pipeline for that target and a small launch, which has about those sizes.
using Replanner = std::function<PipelinePlan(const Target&, const GenerateOptions&, const SizeValues&)>;

/// Appends such kernels and their choices, if there are two that need no memory of their own.
void spread_small_launches(PipelinePlan& plan, const Replanner& plan_for, const GenerateOptions& options,
                           const Target& target);

}  // namespace heddle
