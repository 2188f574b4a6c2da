// A kernel with its schedule, of whichever kind.
#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/cost/kernel_model.hpp"
#include "generator/target.hpp"
#include "generator/tile/program.hpp"

namespace heddle {

struct ScheduledKernel {
  FusedKernel kernel;
  Schedule schedule;
  size_t choice = 0;       ///< The number of the choice that picked its schedule.
  bool is_spread = false;  ///< It stands in for a kernel of clusters, in small launches: see spread.hpp.

  [[nodiscard]] const TileSchedule& tiles() const { return tiles_of(schedule); }
  [[nodiscard]] TileProgram program() const { return elaborate(kernel, schedule); }
};

/// With so many resident blocks, or as many as fit if that is 0.
KernelFeatures features_as_scheduled(const ScheduledKernel& own, int resident, const Target& target);

}  // namespace heddle
