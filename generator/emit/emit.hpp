// Builds the kernels of a plan, and the recipe that launches them.
#pragma once

#include "generator/builders/kernel_builder.hpp"
#include "generator/passes.hpp"

namespace heddle {

/// The names of its kernels start with `name`.
Program emit_program(PipelinePlan plan, const std::string& name, const Target& target);

/// One with a grid of its own, and no name yet.
BuiltKernel emit_kernel(const ScheduledKernel& kernel, TablePool& tables);

}  // namespace heddle
