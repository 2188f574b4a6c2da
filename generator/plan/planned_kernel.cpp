#include "generator/plan/planned_kernel.hpp"

#include "generator/kernel/remap_kernel.hpp"
#include "generator/kernel/transform_kernel.hpp"
#include "generator/plan/describe.hpp"
#include "generator/plan/remap_schedules.hpp"
#include "generator/plan/transform_schedules.hpp"
#include "generator/support/check.hpp"

namespace heddle {

const TileSchedule& tiles_of(const Schedule& schedule) {
  return std::visit([](const TileSchedule& common) -> const TileSchedule& { return common; }, schedule);
}

TileSchedule& tiles_of(Schedule& schedule) {
  return std::visit([](TileSchedule& common) -> TileSchedule& { return common; }, schedule);
}

std::vector<Candidate<Schedule>> list_schedules(const KernelPlan& plan, const Target& target) {
  const Geometry geometry(plan);
  std::vector<Candidate<Schedule>> all;
  const auto add = [&](auto found) {
    for (auto& candidate : found) {
      candidate.answer.tiling.dimensions = geometry.dimensions();
      candidate.answer.tiling.rank = plan.shape_at(plan.load_end).size();
      all.push_back({std::move(candidate.answer), candidate.cost, candidate.family});
    }
  };
  plan.tile_steps().empty() ? add(remap_schedules(geometry, target))
                            : add(transform_schedules(geometry, target));
  return all;
}

void build_tile(KernelBuilder& builder, const PlannedKernel& kernel) {
  std::visit(Overloaded{
                 [&](const RemapSchedule& schedule) { build_remap(builder, kernel.plan, schedule); },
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
  built.function.description = {describe(kernel.schedule)};
  return built;
}

}  // namespace heddle
