#include "generator/runoff.hpp"

#include <algorithm>

#include "generator/cost/features.hpp"

namespace heddle {
namespace {

constexpr size_t kMostRunners = 3;
/// A runner costs at most so many times the leader.
constexpr double kCloseCost = 1.05;
constexpr double kSmallLaunchBytes = 8 << 20;
constexpr double kSmallLaunchPower = 0.15;

struct Runner {
  size_t rank;
  double cost;  ///< By the `trips` model.
};

/// The leader comes first.
std::vector<Runner> runners_of(const Choice& choice, const Weights& weights) {
  std::vector<Runner> runners;
  for (size_t rank = 0; rank < choice.features.size(); ++rank) {
    const auto* trips = std::get_if<TripsFeatures>(&choice.features[rank]->records.front());
    if (trips == nullptr) return {};
    runners.push_back({rank, cost_of(*trips, weights)});
  }
  std::ranges::stable_sort(runners, {}, &Runner::cost);
  std::erase_if(runners,
                [most = kCloseCost * runners.front().cost](const Runner& one) { return one.cost > most; });
  runners.resize(std::min(runners.size(), kMostRunners));
  return runners;
}

/// Of a launch with that share of the typical blocks. Kernels with different domains compare only so.
double cycles_of(const ScheduledKernel& own, int resident, double share, const Target& target) {
  KernelFeatures features = features_as_scheduled(own, resident, target);
  const double blocks = own.tiles().tiling.team_count().typical() * own.tiles().team.blocks;
  features.turns = std::ceil(share * blocks / target.processors);
  return cost_of(features, target.weights());
}

double cycles_apart(std::span<const ScheduledKernel> kernels, double share, const Target& target) {
  double cycles = 0;
  for (const ScheduledKernel& own : kernels) {
    if (!own.kernel.twin_of) cycles += cycles_of(own, own.tiles().min_resident_blocks, share, target);
  }
  return cycles;
}

double typical_cycles(const ScheduledKernels& launched, const Target& target) {
  if (!launched.relay) return cycles_apart(launched.kernels, 1, target);
  const Relay& relay = *launched.relay;
  const RelayFeatures features = relay_features(relay, target);
  const double relayed_share = cost_of(features, target.weights()) / features.cycles_apart;
  double cycles = cycles_apart(std::span(launched.kernels).first(relay.room.space.first_kernel), 1, target);
  for (const ScheduledKernel& own : relay.kernels)
    cycles += relayed_share * cycles_of(own, relay.resident_blocks(), 1, target);
  return cycles;
}

/// Where the launch gives the batch, a small one counts too, for which large tiles are too few.
double score_of(const ScheduledKernels& launched, const Target& target) {
  const Size bytes = launched.kernels.back().kernel.ports[kLoad].array.dense_bytes();
  const double share = bytes.is_constant() ? 1 : std::min(kSmallLaunchBytes / bytes.typical(), 1.0);
  const double typical = typical_cycles(launched, target);
  return share == 1 ? typical
                    : typical * std::pow(cycles_apart(launched.kernels, share, target) / share / typical,
                                         kSmallLaunchPower);
}

void put_chosen_first(Choice& choice) {
  const auto rank = std::ranges::find(choice.candidates, choice.chosen) - choice.candidates.begin();
  const auto rotate = [&](auto& list) {
    std::rotate(list.begin(), list.begin() + rank, list.begin() + rank + 1);
  };
  rotate(choice.candidates);
  rotate(choice.features);
}

}  // namespace

PipelinePlan plan_with_runoff(const Planner& plan_for, const GenerateOptions& options, const Target& target) {
  PipelinePlan plan = plan_for(options);
  // The model ranks the schedules of a reduction well, but tells their time badly.
  const auto reduces = [](const ScheduledKernel& own) { return own.kernel.has_reductions(); };
  if (std::ranges::any_of(plan.launched.kernels, reduces)) return plan;
  size_t number = options.answers.size();
  std::vector<Runner> runners;
  for (; number < plan.choices.size(); ++number) {
    runners = runners_of(plan.choices[number], target.weights());
    if (runners.size() > 1) break;
  }
  if (number >= plan.choices.size()) return plan;

  // Spectra that meet in a map must have the same digits, so transforms that went alike still do.
  const Choice& close = plan.choices[number];
  const auto plan_runner = [&](size_t rank, Variant variant) {
    GenerateOptions own{variant};
    for (const Choice& choice : plan.choices) {
      if (choice.chosen.kind != close.chosen.kind) break;
      const bool follows = own.answers.size() >= number && choice.chosen == close.chosen;
      own.answers.push_back(follows ? close.candidates[rank] : choice.chosen);
    }
    return plan_for(own);
  };
  const bool is_fast = options.variant == Variant::fast;
  size_t winner = 0;
  PipelinePlan won;
  double least = HUGE_VAL;
  for (const Runner& runner : runners) {
    PipelinePlan own = runner.rank == 0 && is_fast ? plan : plan_runner(runner.rank, Variant::fast);
    const double score = runner.cost * score_of(own.launched, target);
    if (score < least) std::tie(winner, won, least) = std::tuple(runner.rank, std::move(own), score);
  }
  if (winner == 0) return plan;
  if (!is_fast) won = plan_runner(winner, options.variant);
  for (Choice& choice : std::span(won.choices).subspan(number)) put_chosen_first(choice);
  return won;
}

}  // namespace heddle
