#include "generator/schedule/planned_kernel.hpp"

#include "generator/emit/remap_kernel.hpp"
#include "generator/emit/row_kernel.hpp"
#include "generator/emit/transform_kernel.hpp"
#include "generator/schedule/describe.hpp"
#include "generator/schedule/remap_schedules.hpp"
#include "generator/schedule/transform_schedules.hpp"
#include "generator/support/check.hpp"

namespace heddle {

std::vector<Candidate<Schedule>> list_schedules(const KernelPlan& plan, const Target& target) {
  return plan.tile_steps().empty() ? remap_schedules(plan, target) : transform_schedules(plan, target);
}

void build_tile(KernelBuilder& builder, const PlannedKernel& kernel) {
  std::visit(Overloaded{
                 [&](const RemapSchedule& schedule) { build_remap(builder, kernel.plan, schedule); },
                 [&](const RowSchedule& schedule) { build_rows(builder, kernel.plan, schedule); },
                 [&](const TransformSchedule& schedule) { build_transforms(builder, kernel.plan, schedule); },
             },
             kernel.schedule);
}

BuiltKernel build_kernel(const PlannedKernel& kernel, TablePool& tables) {
  const TileSchedule& tiles = kernel.tiles();
  KernelBuilder builder(tiles.team, tables);
  builder.bind_team_number(tiles.tiling.tile_number());
  build_tile(builder, kernel);
  BuiltKernel built = builder.finish(tiles.tiling.tile_count());
  built.function.min_resident_blocks = tiles.min_resident_blocks;
  built.function.description = {to_string(answer_of(kernel.schedule))};
  return built;
}

}  // namespace heddle
