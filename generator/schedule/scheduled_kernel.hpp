// A kernel with its schedule, of whichever kind.
#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/tile/program.hpp"

namespace heddle {

struct ScheduledKernel {
  FusedKernel kernel;
  Schedule schedule;
  size_t choice = 0;  ///< The number of the choice that picked its schedule.

  [[nodiscard]] const TileSchedule& tiles() const { return tiles_of(schedule); }
  [[nodiscard]] TileProgram program() const { return elaborate(kernel, schedule); }
};

}  // namespace heddle
