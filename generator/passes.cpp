#include "generator/passes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "generator/fuse/allocate.hpp"
#include "generator/fuse/clear.hpp"
#include "generator/fuse/fuse.hpp"
#include "generator/fuse/overwrite.hpp"
#include "generator/fuse/reductions.hpp"
#include "generator/graph/print.hpp"
#include "generator/lower/lower.hpp"
#include "generator/lower/precompute.hpp"
#include "generator/runoff.hpp"
#include "generator/schedule/describe.hpp"
#include "generator/spread.hpp"
#include "generator/support/check.hpp"
#include "generator/tile/twins.hpp"

namespace heddle {
namespace {

template <class Kernels, class Print>
std::string numbered(const Kernels& kernels, const Print& print) {
  std::string text;
  for (size_t i = 0; i < kernels.size(); ++i) text += fmt::format("kernel {}: {}", i + 1, print(kernels[i]));
  return text;
}

std::string to_string(const std::vector<FusedKernel>& kernels) {
  return numbered(kernels, [](const FusedKernel& kernel) { return to_string(kernel); });
}

std::string to_string(const ScheduledKernels& scheduled) {
  const std::string text = numbered(scheduled.kernels, [](const ScheduledKernel& one) {
    return fmt::format("{}\n  {}\n", to_string(answer_of(one.schedule)),
                       fmt::join(lines_of(one.program()), "\n  "));
  });
  return scheduled.relay ? text + to_string(answer_of(scheduled.relay)) + "\n" : text;
}

/// Setup runs once, so it is not worth tuning.
bool plan_setup(const Graph& graph, const Target& assumed, const Target& target, PipelinePlan& plan) {
  std::vector<FusedKernel> kernels = fuse(assign_roles(graph, assumed), assumed);
  const int64_t bytes = allocate(kernels, graph).constant();
  plan.recipe.setup_workspace_bytes = std::max(plan.recipe.setup_workspace_bytes, bytes);
  Chooser untuned;
  const std::optional<ScheduledKernels> scheduled = schedule(kernels, std::nullopt, target, untuned);
  if (scheduled) plan.setup.insert(plan.setup.end(), scheduled->kernels.begin(), scheduled->kernels.end());
  return scheduled.has_value();
}

/// Kernels are cut to suit `assumed`, and scheduled for `target`. With `small_sizes`, they are to spread a
/// small launch.
std::optional<PipelinePlan> run_passes(const spec::Pipeline& pipeline, const Target& assumed,
                                       const Target& target, const GenerateOptions& options,
                                       const std::optional<SizeValues>& small_sizes,
                                       std::vector<PassResult>* results) {
  const auto show = [&](const char* pass, const auto& result) {
    if (results != nullptr) results->push_back({pass, to_string(result)});
  };
  PipelinePlan plan;
  Chooser chooser(options.answers);
  std::vector<Graph> setup;
  const Lowering lowering{assumed, chooser, plan.tables, setup};

  Graph graph = lower(pipeline, lowering);
  show("lower", graph);
  if (graph.sinks.empty()) return plan;

  graph = precompute(std::move(graph), lowering);
  show("precompute", graph);
  graph = assign_roles(graph, assumed);
  show("assign", graph);

  std::vector<FusedKernel> kernels = fuse(graph, assumed, pipeline.workspace_limit);
  show("fuse", kernels);

  order_overwrites(kernels, graph);
  add_clearing(kernels);
  show("overwrite", kernels);

  const std::optional<RelayRoom> room = relay_room(kernels, graph, target);
  plan.recipe.workspace_bytes =
      allocate(kernels, graph, room ? std::optional(room->space) : std::nullopt, small_sizes.has_value());
  show("allocate", kernels);

  // Nothing before this depends on the variant, so that both need the same workspace.
  const Assumptions assumptions =
      Assumptions(pipeline, options.variant).guessing(small_sizes.value_or(SizeValues()));
  assumptions.state(plan.recipe);
  kernels = assume(kernels, assumptions, !room);
  show("assume", kernels);

  std::optional<ScheduledKernels> scheduled = schedule(kernels, room, target, chooser);
  if (!scheduled) return std::nullopt;
  plan.launched = std::move(*scheduled);
  show("schedule", plan.launched);

  plan.choices = chooser.choices();
  for (const Graph& filling : setup) {
    if (!plan_setup(filling, assumed, target, plan)) return std::nullopt;
  }
  return plan;
}

Target more_modest(Target target) {
  if (target.cluster_blocks > 1) return target.without_clusters();
  target.block_shared_bytes = target.block_shared_bytes * 3 / 4;
  target.processor_registers = target.processor_registers * 3 / 4;
  return target;
}

PipelinePlan plan_what_fits(const spec::Pipeline& pipeline, const Target& target,
                            const GenerateOptions& options, const std::optional<SizeValues>& small_sizes,
                            std::vector<PassResult>* results) {
  // Kernels are cut on the hope that a tile divides among a cluster's blocks, and that its exchanges need
  // little more room than it does. Where that fails, they are cut again with less hope.
  for (Target assumed = target;; assumed = more_modest(assumed)) {
    if (results != nullptr) results->clear();
    if (std::optional<PipelinePlan> plan =
            run_passes(pipeline, assumed, target, options, small_sizes, results))
      return std::move(*plan);
    ensure(2 * assumed.block_shared_bytes > target.block_shared_bytes, "every kernel has a schedule");
  }
}

}  // namespace

PipelinePlan plan_pipeline(const spec::Pipeline& pipeline, const Target& target,
                           const GenerateOptions& options, std::vector<PassResult>* results) {
  const auto plan_for = [&](const Target& own, const GenerateOptions& asked,
                            const std::optional<SizeValues>& small_sizes) {
    return plan_with_runoff(
        [&](const GenerateOptions& tried) {
          return plan_what_fits(pipeline, own, tried, small_sizes, nullptr);
        },
        asked, own);
  };
  PipelinePlan plan = plan_for(target, options, std::nullopt);
  if (results != nullptr) {
    GenerateOptions settled{options.variant};
    for (const Choice& choice : plan.choices) settled.answers.push_back(choice.chosen);
    plan_what_fits(pipeline, target, settled, std::nullopt, results);
  }
  spread_small_launches(plan, plan_for, options, target);
  return plan;
}

}  // namespace heddle
