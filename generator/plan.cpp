#include "generator/plan.hpp"

#include "generator/fuse/allocate.hpp"
#include "generator/fuse/assumptions.hpp"
#include "generator/lower/lower.hpp"
#include "generator/schedule/describe.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

/// For each part.
using AllSchedules = std::vector<std::vector<Candidate<Schedule>>>;

/// Adds the parts to `kernels`, and returns what they were chosen from; nothing if one has no schedule.
std::optional<AllSchedules> schedule_all(const std::vector<Part>& parts, const Target& target,
                                         Chooser& chooser, std::vector<PlannedKernel>& kernels) {
  AllSchedules all;
  for (const Part& part : parts) {
    all.push_back(list_schedules(part.plan, target));
    if (all.back().empty()) return std::nullopt;
    kernels.push_back({part, chooser.choose(all.back())});
  }
  return all;
}

/// Kernels are cut to suit `assumed`, and scheduled for `target`.
std::optional<PipelinePlan> try_to_plan(const spec::Pipeline& pipeline, const Target& assumed,
                                        const Target& target, const GenerateOptions& options) {
  PipelinePlan plan;
  Chooser chooser(options.answers);
  std::vector<SetupJob> setup;
  const Job job = lower(pipeline, {assumed, chooser, plan.tables, setup});
  std::vector<Part> parts =
      partition(job, user_array(pipeline.outputs.front(), BufferArgument::Role::output), assumed);
  const std::optional<RelayRoom> room =
      relay_room(parts, pipeline.outputs.front().overwrites.has_value(), target);
  std::vector<Part> laps = room ? parts : std::vector<Part>();
  Size& workspace_bytes = plan.recipe.workspace_bytes =
      place_intermediates(parts, pipeline.outputs.front().overwrites.has_value());
  if (room)
    workspace_bytes = max(workspace_bytes, room->is_used(laps.back().plan.source.shape[0]) * room->bytes);

  const Assumptions assumptions(pipeline, options.variant);
  assumptions.state(plan.recipe);
  for (Part& part : parts) assumptions.apply(part.plan);
  for (Part& lap : laps) assumptions.apply(lap.plan);
  const std::optional<AllSchedules> schedules = schedule_all(parts, target, chooser, plan.kernels);
  if (!schedules) return std::nullopt;
  if (room) {
    plan.relay = chooser.choose(
        list_relays(laps, *schedules, *room, pipeline.outputs.front().overwrites.has_value(), target));
  }
  plan.choices = chooser.choices();

  for (const SetupJob& filling : setup) {
    parts = partition(filling.job, filling.table, assumed);
    const int64_t bytes = place_intermediates(parts, false).constant();
    plan.recipe.setup_workspace_bytes = std::max(plan.recipe.setup_workspace_bytes, bytes);
    if (Chooser untuned; !schedule_all(parts, target, untuned, plan.setup)) return std::nullopt;
  }
  return plan;
}

Target more_modest(Target target) {
  if (target.cluster_blocks > 1) return target.without_clusters();
  target.block_shared_bytes = target.block_shared_bytes * 3 / 4;
  target.processor_registers = target.processor_registers * 3 / 4;
  return target;
}

}  // namespace

PipelinePlan plan_pipeline(const spec::Pipeline& pipeline, const Target& target,
                           const GenerateOptions& options) {
  if (element_count(pipeline.outputs.front().shape) == 0) return {};
  // Kernels are cut on the hope that a tile divides among a cluster's blocks, and that its exchanges need
  // little more room than it does. Where that fails, they are cut again with less hope.
  for (Target assumed = target;; assumed = more_modest(assumed)) {
    if (std::optional<PipelinePlan> plan = try_to_plan(pipeline, assumed, target, options))
      return std::move(*plan);
    ensure(2 * assumed.block_shared_bytes > target.block_shared_bytes, "every kernel has a schedule");
  }
}

}  // namespace heddle
