#include "generator/generate.hpp"

#include <fmt/core.h>

#include "generator/plan/plan.hpp"

namespace heddle {
namespace {

std::vector<KernelLaunch> build_all(const std::vector<PlannedKernel>& kernels, const std::string& name,
                                    TablePool& tables, Program& program) {
  std::vector<KernelLaunch> launches;
  for (const PlannedKernel& kernel : kernels) {
    BuiltKernel built = build_kernel(kernel, tables);
    // The suffix keeps a user's name clear of C++'s keywords and CUDA's functions.
    built.function.name =
        fmt::format("{}_kernel{}", name, kernels.size() == 1 ? "" : std::to_string(launches.size() + 1));
    built.launch.entry = built.function.name;
    built.launch.kernel = static_cast<int>(program.kernels.size());
    program.kernels.push_back(std::move(built.function));
    launches.push_back(std::move(built.launch));
  }
  return launches;
}

}  // namespace

Program generate(const spec::Spec& spec, const Target& target, const GenerateOptions& options) {
  PipelinePlan plan = plan_pipeline(std::get<spec::Pipeline>(spec.body), target, options);
  Program program{{}, std::move(plan.recipe), std::move(plan.choices)};
  program.recipe.launches = build_all(plan.kernels, spec.name, plan.tables, program);
  program.recipe.setup = build_all(plan.setup, spec.name + "_setup", plan.tables, program);
  program.recipe.tables = plan.tables.release();
  return program;
}

}  // namespace heddle
