#include "generator/schedule/schedule.hpp"

#include "generator/schedule/describe.hpp"
#include "generator/schedule/parts.hpp"
#include "generator/schedule/reduction_schedules.hpp"
#include "generator/schedule/remap_schedules.hpp"
#include "generator/schedule/transform_schedules.hpp"

namespace heddle {
namespace {

/// L2 still holds what a kernel stored last, so the one that loads that next had better start there.
void alternate_directions(std::vector<ScheduledKernel>& kernels) {
  const ScheduledKernel* before = nullptr;
  const ScheduledKernel* latest = nullptr;
  for (ScheduledKernel& own : kernels) {
    if (!own.kernel.twin_of) before = std::exchange(latest, &own);
    if (before == nullptr || !own.kernel.looped.empty() || own.kernel.swaps) continue;
    const Array& stored = before->kernel.ports[kStore].array;
    const Array& loaded = own.kernel.ports[kLoad].array;
    const bool follows =
        loaded.lies_in(stored.buffer) && loaded.buffer.byte_offset == stored.buffer.byte_offset;
    tiles_of(own.schedule).tiling.is_backwards = follows && !before->tiles().tiling.is_backwards;
  }
}

}  // namespace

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
    scheduled.kernels.push_back({std::move(kernel), std::move(chosen), chooser.choices().size() - 1});
  }
  alternate_directions(scheduled.kernels);
  if (room) {
    scheduled.relay =
        chooser.choose(list_relays(std::span(kernels).subspan(room->space.first_kernel),
                                   std::span(candidates).subspan(room->space.first_kernel), *room, target));
  }
  return scheduled;
}

}  // namespace heddle
