#include "generator/spread.hpp"

#include <algorithm>

namespace heddle {
namespace {

bool has_only_kernels(const PipelinePlan& plan, size_t count) {
  return plan.launched.kernels.size() == count && !plan.launched.kernels.back().kernel.twin_of &&
         plan.setup.empty() && plan.tables.is_empty() && plan.recipe.workspace_bytes == 0;
}

void restrict_to(PipelinePlan& plan, const Size& applies) {
  for (ScheduledKernel& own : plan.launched.kernels)
    own.kernel.is_launched = own.kernel.is_launched * applies;
  for (Choice& choice : plan.choices) choice.matters = choice.matters * applies;
}

}  // namespace

void spread_small_launches(PipelinePlan& plan, const Replanner& plan_for, const GenerateOptions& options,
                           const Target& target) {
  if (!has_only_kernels(plan, 1)) return;
  const TileSchedule& tiles = plan.launched.kernels.front().tiles();
  const Size blocks = tiles.tiling.team_count() * tiles.team.blocks;
  const Size is_small = is_below(blocks, target.few_blocks + 1);
  if (tiles.team.blocks == 1 || tiles.team.blocks > target.few_blocks || is_small == 0) return;

  Target apart = target.without_clusters();
  apart.cache_bytes = 0;
  SizeValues guesses;
  for (const std::string& name : blocks.names()) guesses[name] = 1;
  GenerateOptions own{options.variant};
  own.answers.assign(
      options.answers.begin() + std::min(std::ssize(plan.choices), std::ssize(options.answers)),
      options.answers.end());
  PipelinePlan spread = plan_for(apart, own, guesses);
  if (!has_only_kernels(spread, 2)) return;

  restrict_to(plan, 1 - is_small);
  restrict_to(spread, is_small);
  if (is_small == 1) plan.launched.kernels.clear();
  for (ScheduledKernel& kernel : spread.launched.kernels) {
    kernel.choice += plan.choices.size();
    kernel.is_spread = true;
    plan.launched.kernels.push_back(std::move(kernel));
  }
  plan.choices.insert(plan.choices.end(), spread.choices.begin(), spread.choices.end());
}

}  // namespace heddle
