// A runoff: where the `trips` model can hardly tell its best candidates apart, each is planned in full, and
// the `kernel` model has a say too. It knows what the other can only guess, such as how many blocks fit
// together.
#pragma once

#include "generator/passes.hpp"

namespace heddle {

/// Plans the pipeline with those answers, and the models' own after them.
using Planner = std::function<PipelinePlan(const GenerateOptions&)>;

/// Holds a runoff for the first close choice of trips that the options leave open. The winner becomes its
/// first candidate. It is the same for both variants, since they must need the same workspace.
PipelinePlan plan_with_runoff(const Planner& plan_for, const GenerateOptions& options, const Target& target);

}  // namespace heddle
