#include "generator/generate.hpp"

#include <fmt/core.h>

#include "generator/cost/cost.hpp"
#include "generator/plan.hpp"

namespace heddle {
namespace {

/// Adds a kernel to the program, and returns its launch, which is skipped where `runs` is 0.
KernelLaunch add_kernel(Program& program, BuiltKernel built, const std::string& name, const Size& runs = 1) {
  built.launch.entry = built.function.name = name;
  built.launch.kernel = static_cast<int>(program.kernels.size());
  built.launch.blocks = built.launch.blocks * runs;
  program.kernels.push_back(std::move(built.function));
  return std::move(built.launch);
}

std::vector<KernelLaunch> add_kernels(Program& program, const std::vector<PlannedKernel>& kernels,
                                      TablePool& tables, const std::string& stem, const Size& runs = 1) {
  std::vector<KernelLaunch> launches;
  for (const PlannedKernel& kernel : kernels) {
    // The suffix keeps a user's name clear of C++'s keywords and CUDA's functions.
    const std::string name =
        fmt::format("{}_kernel{}", stem, kernels.size() == 1 ? "" : std::to_string(launches.size() + 1));
    launches.push_back(add_kernel(program, build_kernel(kernel, tables), name, runs));
  }
  return launches;
}

}  // namespace

Program generate(const spec::Spec& spec, const Target& target, const GenerateOptions& options) {
  PipelinePlan plan = plan_pipeline(std::get<spec::Pipeline>(spec.body), target, options);
  Program program{{}, std::move(plan.recipe), std::move(plan.choices), options};
  std::vector<KernelLaunch>& launches = program.recipe.launches;
  const Size relayed = plan.relay ? plan.relay->room.is_used(plan.relay->entries()) : 0;
  if (relayed != 1) launches = add_kernels(program, plan.kernels, plan.tables, spec.name, 1 - relayed);
  if (plan.relay) {
    auto [start, relay] = build_relay(*plan.relay, plan.tables);
    launches.push_back(add_kernel(program, std::move(start), spec.name + "_relay_start", relayed));
    launches.push_back(add_kernel(program, std::move(relay), spec.name + "_relay", relayed));
  }
  program.recipe.setup = add_kernels(program, plan.setup, plan.tables, spec.name + "_setup");
  program.recipe.tables = plan.tables.release();
  for (ir::Function& kernel : program.kernels) {
    // Registers that are saved for blocks that shared memory cannot hold are saved for nothing.
    const Work least{.threads = kernel.threads, .registers = 1, .shared_bytes = kernel.shared_bytes};
    kernel.min_resident_blocks = std::min(kernel.min_resident_blocks, resident_blocks(least, target));
  }
  return program;
}

Program generate_suitable(const spec::Spec& spec, const Target& target,
                          const std::function<GenerateOptions(Variant)>& options_for,
                          const std::function<bool(const Recipe&)>& suits) {
  if (Program fast = generate(spec, target, options_for(Variant::fast)); suits(fast.recipe)) return fast;
  return generate(spec, target, options_for(Variant::generic));
}

}  // namespace heddle
