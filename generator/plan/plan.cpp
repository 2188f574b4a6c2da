#include "generator/plan/plan.hpp"

#include "generator/kernel/remap_kernel.hpp"
#include "generator/kernel/transform_kernel.hpp"
#include "generator/plan/assumptions.hpp"
#include "generator/plan/describe.hpp"
#include "generator/plan/lower.hpp"
#include "generator/plan/placement.hpp"
#include "generator/plan/remap_schedules.hpp"
#include "generator/plan/transform_schedules.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

template <class Schedule>
bool add_scheduled(Part& part, const Geometry& geometry, std::vector<Candidate<Schedule>> candidates,
                   Chooser& chooser, std::vector<PlannedKernel>& kernels) {
  if (candidates.empty()) return false;
  Schedule schedule =
      chooser.choose(std::move(candidates), [](const Schedule& candidate) { return describe(candidate); });
  schedule.tiling.dimensions = geometry.dimensions();
  schedule.tiling.rank = part.plan.shape_at(part.plan.load_end).size();
  kernels.push_back({std::move(part), std::move(schedule)});
  return true;
}

/// False if one of the parts has no schedule.
bool schedule_all(std::vector<Part> parts, const Target& target, Chooser& chooser,
                  std::vector<PlannedKernel>& kernels) {
  return std::ranges::all_of(parts, [&](Part& part) {
    const Geometry geometry(part.plan);
    return part.plan.tile_steps().empty()
               ? add_scheduled(part, geometry, remap_schedules(geometry, target), chooser, kernels)
               : add_scheduled(part, geometry, transform_schedules(geometry, target), chooser, kernels);
  });
}

std::optional<PipelinePlan> try_to_plan(const spec::Pipeline& pipeline, const Target& target,
                                        const GenerateOptions& options) {
  PipelinePlan plan;
  Chooser chooser(options.answers);
  std::vector<SetupJob> setup;
  const Job job = lower(pipeline, {target, chooser, plan.tables, setup});
  std::vector<Part> parts = partition(job, user_array(pipeline.output, BufferArgument::Role::output), target);
  plan.recipe.workspace_bytes = place_intermediates(parts, pipeline.in_place);

  const Assumptions assumptions(pipeline, options.variant);
  assumptions.state(plan.recipe);
  for (Part& part : parts) assumptions.apply(part.plan);
  if (!schedule_all(std::move(parts), target, chooser, plan.kernels)) return std::nullopt;
  plan.choices = chooser.choices();

  for (const SetupJob& filling : setup) {
    parts = partition(filling.job, filling.table, target);
    const int64_t bytes = place_intermediates(parts, false).constant();
    plan.recipe.setup_workspace_bytes = std::max(plan.recipe.setup_workspace_bytes, bytes);
    if (Chooser untuned; !schedule_all(std::move(parts), target, untuned, plan.setup)) return std::nullopt;
  }
  return plan;
}

}  // namespace

const TileSchedule& PlannedKernel::tiles() const {
  return std::visit([](const TileSchedule& common) -> const TileSchedule& { return common; }, schedule);
}

PipelinePlan plan_pipeline(const spec::Pipeline& pipeline, const Target& target,
                           const GenerateOptions& options) {
  if (element_count(pipeline.output.shape) == 0) return {};
  std::optional<PipelinePlan> plan = try_to_plan(pipeline, target, options);
  if (!plan) {
    // Trips are planned on the hope that a tile divides among a cluster's blocks.
    Target plain = target;
    plain.cluster_blocks = 1;
    plan = try_to_plan(pipeline, plain, options);
  }
  ensure(plan.has_value(), "every kernel has a schedule");
  return std::move(*plan);
}

BuiltKernel build_kernel(const PlannedKernel& kernel, TablePool& tables) {
  BuiltKernel built = std::visit(
      Overloaded{
          [&](const RemapSchedule& schedule) { return build_remap(kernel.plan, schedule, tables); },
          [&](const TransformSchedule& schedule) { return build_transforms(kernel.plan, schedule, tables); },
      },
      kernel.schedule);
  built.function.min_resident_blocks = kernel.tiles().min_resident_blocks;
  built.function.description = {
      std::visit([](const auto& schedule) { return describe(schedule); }, kernel.schedule)};
  return built;
}

}  // namespace heddle
