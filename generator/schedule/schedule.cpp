#include "generator/schedule/schedule.hpp"

#include "generator/schedule/describe.hpp"
#include "generator/schedule/parts.hpp"
#include "generator/schedule/reduction_schedules.hpp"
#include "generator/schedule/remap_schedules.hpp"
#include "generator/schedule/transform_schedules.hpp"

namespace heddle {

std::optional<ScheduledKernels> schedule(const std::vector<FusedKernel>& kernels,
                                         const std::optional<RelayRoom>& room, const Target& target,
                                         Chooser& chooser) {
  ScheduledKernels scheduled;
  std::vector<std::vector<Candidate<Schedule>>> candidates;
  for (FusedKernel kernel : kernels) {
    if (kernel.finishes) take_parts(kernel, scheduled.kernels[*kernel.finishes].tiles().tiling.parts);
    candidates.push_back(kernel.has_transforms()   ? transform_schedules(kernel, target)
                         : kernel.has_reductions() ? reduction_schedules(kernel, target)
                                                   : remap_schedules(kernel, target));
    if (candidates.back().empty()) return std::nullopt;
    scheduled.kernels.push_back({std::move(kernel), chooser.choose(candidates.back())});
  }
  if (room) {
    scheduled.relay =
        chooser.choose(list_relays(std::span(kernels).subspan(room->overlap.first_kernel),
                                   std::span(candidates).subspan(room->overlap.first_kernel), *room, target));
  }
  return scheduled;
}

}  // namespace heddle
