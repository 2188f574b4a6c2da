#include "generator/schedule/schedule.hpp"

#include "generator/cost/features.hpp"
#include "generator/schedule/asked.hpp"
#include "generator/schedule/describe.hpp"
#include "generator/schedule/elastic_schedules.hpp"
#include "generator/schedule/parts.hpp"
#include "generator/schedule/reduction_schedules.hpp"
#include "generator/schedule/remap_schedules.hpp"
#include "generator/schedule/transform_schedules.hpp"

namespace heddle {
namespace {

using Candidates = std::vector<Candidate<Schedule>>;

Candidates candidates_for(const FusedKernel& kernel, const Target& target, Breadth breadth) {
  return kernel.has_transforms()   ? transform_schedules(kernel, target, breadth)
         : kernel.has_reductions() ? reduction_schedules(kernel, target)
         : kernel.is_elastic       ? elastic_schedules(kernel, target)
                                   : remap_schedules(kernel, target);
}

/// For launches with that share of the usual blocks.
void rank_for_share(Candidates& candidates, double share, const Target& target) {
  if (share >= 1) return;
  for (Candidate<Schedule>& candidate : candidates) {
    std::vector<FeatureRecord> records = candidate.features->records;
    const TileSchedule& tiles = tiles_of(candidate.answer);
    const double blocks = tiles.tiling.team_count().typical() * tiles.team.blocks * share;
    auto& kernel = std::get<KernelFeatures>(records.front());
    // Blocks do not share out evenly, which then matters.
    kernel.turns = std::max(blocks / target.processors + 0.5, 1.0);
    // L2 holds the arrays of such a launch, so asking for bands of them only costs.
    kernel.work.prefetched = kernel.work.prefetched && !kernel.work.prefetched_in_bands;
    candidate.cost = cost_of_record(records.front(), target.weights());
    candidate.features = share_features(std::move(records));
  }
  shortlist(candidates, candidates.size());
}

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
  const size_t first_relayed = room ? room->space.first_kernel : kernels.size();
  const auto parts_of = [&](size_t number, const FusedKernel& asking) {
    return scheduled.kernels[number].tiles().tiling.parts.guessing(asking.guesses);
  };
  const auto choose = [&](FusedKernel kernel, Candidates candidates) {
    if (const Answer* asked = chooser.next_answer()) add_asked_schedules(candidates, *asked, kernel, target);
    Schedule chosen = chooser.choose(candidates, kernel.is_launched);
    scheduled.kernels.push_back({std::move(kernel), std::move(chosen), chooser.choices().size() - 1});
  };
  for (FusedKernel kernel : std::span(kernels).first(first_relayed)) {
    if (kernel.finishes) take_parts(kernel, parts_of(*kernel.finishes, kernel));
    if (kernel.twin_of) kernel.parts = parts_of(*kernel.twin_of, kernel);
    Candidates candidates = candidates_for(kernel, target, Breadth::best);
    if (candidates.empty()) return std::nullopt;
    choose(std::move(kernel), std::move(candidates));
  }
  if (room) {
    const std::span relayed = std::span(kernels).subspan(first_relayed);
    std::vector<Candidates> candidates;
    for (const FusedKernel& kernel : relayed) {
      if (candidates.emplace_back(candidates_for(kernel, target, Breadth::each_shape)).empty())
        return std::nullopt;
    }
    auto relays = list_relays(relayed, candidates, *room, target);
    for (size_t i = 0; i < relayed.size(); ++i) {
      if (relays.front().answer)
        rank_for_share(candidates[i], relays.front().answer->share_left_apart(), target);
      choose(relayed[i], candidates[i]);
    }
    if (const Answer* asked = chooser.next_answer())
      add_asked_relays(relays, *asked, relayed, candidates, *room, target);
    scheduled.relay = chooser.choose(relays);
  }
  alternate_directions(scheduled.kernels);
  return scheduled;
}

}  // namespace heddle
