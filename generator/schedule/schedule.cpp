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
    const auto parts_of = [&](size_t number) {
      return scheduled.kernels[number].tiles().tiling.parts.guessing(kernel.guesses);
    };
    if (kernel.finishes) take_parts(kernel, parts_of(*kernel.finishes));
    if (kernel.twin_of) kernel.parts = parts_of(*kernel.twin_of);
    candidates.push_back(kernel.has_transforms()   ? transform_schedules(kernel, target)
                         : kernel.has_reductions() ? reduction_schedules(kernel, target)
                                                   : remap_schedules(kernel, target));
    if (candidates.back().empty()) return std::nullopt;
    Schedule chosen = chooser.choose(candidates.back(), kernel.is_launched);
    scheduled.kernels.push_back({std::move(kernel), std::move(chosen)});
  }
  if (room) {
    scheduled.relay =
        chooser.choose(list_relays(std::span(kernels).subspan(room->overlap.first_kernel),
                                   std::span(candidates).subspan(room->overlap.first_kernel), *room, target));
  }
  return scheduled;
}

}  // namespace heddle
