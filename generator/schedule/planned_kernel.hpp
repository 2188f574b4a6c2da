// A kernel with its schedule, whichever builder it needs.
#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/fuse/fuse.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

/// Best first. There are none if the tile fits only a cluster, and does not divide among its blocks.
std::vector<Candidate<Schedule>> list_schedules(const KernelPlan& plan, const Target& target);

struct PlannedKernel : Part {
  Schedule schedule;

  [[nodiscard]] const TileSchedule& tiles() const { return tiles_of(schedule); }
};

/// Adds the work on one tile, whose number must be bound.
void build_tile(KernelBuilder& builder, const PlannedKernel& kernel);

/// With no name yet.
BuiltKernel build_kernel(const PlannedKernel& kernel, TablePool& tables);

}  // namespace heddle
