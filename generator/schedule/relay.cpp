#include "generator/schedule/relay.hpp"

#include <algorithm>

#include "generator/cost/features.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {
namespace {

constexpr std::array<int, 8> kRelayThreads{256, 128, 192, 160, 320, 384, 512, 64};
constexpr std::array<int, 5> kRelayResidents{2, 3, 4, 6, 8};

/// How many consecutive tiles make up one entry; 0 if the grid does not go entry by entry. `first` is the
/// array that the first kernel stores.
int64_t tiles_for_each(Tiling tiling, const Array& first, int entry_axes) {
  tiling.sharing.clear();
  std::vector<int> order = tiling.grid();
  for (int axis = 0; axis < entry_axes; ++axis) {
    if (first.shape[axis] == 1) continue;
    if (order.empty()) return 0;
    const int number = order.back();
    Dimension& slowest = tiling.dimensions[number];
    if (slowest.whole || slowest.parts.front().axis != axis ||
        slowest.parts.front().extent != first.shape[axis])
      return 0;
    slowest.parts.erase(slowest.parts.begin());
    slowest.extent = 1;
    for (const Dimension::Part& part : slowest.parts) slowest.extent = slowest.extent * part.extent;
    if (!slowest.extent.divided_exactly(tiling.tile[number])) return 0;
    if (slowest.parts.empty()) order.pop_back();
  }
  const Size tiles = tiling.team_count();
  return tiles.is_constant() ? tiles.constant() : 0;
}

/// How many blocks of so many threads a multiprocessor holds, if each thread needs what it does in `tiles`.
int resident_with(const TileSchedule& tiles, int threads, const Target& target) {
  if (tiles.min_resident_blocks == 0) return target.processor_threads / 2 / threads;
  return tiles.min_resident_blocks * tiles.team.threads / threads;
}

double loaded_tile_bytes(const FusedKernel& kernel, const TileSchedule& tiles) {
  return static_cast<double>(volume(tiles.tiling.tile) * bytes_of(kernel.steps[kernel.edge_of(kLoad)].dtype));
}

/// Gives the arrays between the kernels their rings.
void place_rings(Relay& relay) {
  int64_t offset = round_up(counter_bytes(relay.kernels.size(), relay.room.ring).constant(), kRingAlignment);
  for (size_t i = 1; i < relay.kernels.size(); ++i) {
    Array& ring = relay.kernels[i - 1].kernel.ports[kStore].array;
    const std::vector<Size> scheduled_for = ring.strides;
    ring = dense_array("ring", ring.shape, ring.dtype,
                       {.role = BufferArgument::Role::workspace, .byte_offset = offset});
    const int axes = ring.entry_axes = relay.room.entry_axes;
    if (std::equal(scheduled_for.begin(), scheduled_for.begin() + axes, ring.strides.begin()))
      ring.strides = scheduled_for;
    ring.aliased = true;
    ring.ring = relay.schedule.ring;
    relay.kernels[i].kernel.ports[kLoad].array = ring;
    offset += round_up(entry_bytes(ring, axes).constant() * ring.ring, kRingAlignment);
  }
  for (ScheduledKernel& own : relay.kernels) own.kernel.ports[kLoad].races = false;
  std::vector<Port>& last = relay.kernels.back().kernel.ports;
  relay.kernels.front().kernel.ports[kLoad].array.aliased = relay.room.in_place;
  last[kStore].array.aliased =
      relay.room.in_place ||
      std::any_of(last.begin() + kStore + 1, last.end(), [](const Port& port) { return port.array.aliased; });
}

/// The relay with a share of the room's ring and lag.
Relay placed(Relay relay, int threads, const RelayRoom& room, double share) {
  const auto part = [&](int64_t whole, int64_t least) {
    return std::max(static_cast<int64_t>(static_cast<double>(whole) * share), least);
  };
  relay.room = room;
  if (room.ring > 0) {
    relay.schedule = {threads, part(room.ring, kLeastRing), part(room.ring, kLeastRing) / 2};
    place_rings(relay);
  } else {
    relay.schedule = {threads, 0, part(room.lag, 1)};
    relay.kernels.front().kernel.ports[kStore].array.aliased = true;
  }
  // What is touched for the last time had better leave L2 first.
  tiles_of(relay.kernels.front().schedule).hints[kLoad] = ir::CacheHint::streaming;
  tiles_of(relay.kernels.back().schedule).hints[kStore] = ir::CacheHint::streaming;
  return relay;
}

/// L2 is quicker than memory, so the work on chip counts for more than it does apart.
double cost_in_relay(const Candidate<Schedule>& candidate, int resident, const Weights& weights) {
  auto kernel = std::get<KernelFeatures>(candidate.features->records.front());
  kernel.work.prefetched = kernel.work.prefetched_in_bands = false;
  kernel.resident = resident;
  kernel.fill *= weights.relay.memory;
  return cost_of(kernel, weights);
}

/// Each kernel's best schedule that suits blocks of this size, of which at least `resident` fit.
std::optional<Relay> pick_schedules(std::span<const FusedKernel> kernels,
                                    std::span<const std::vector<Candidate<Schedule>>> schedules, int threads,
                                    int resident, int entry_axes, const Target& target) {
  Relay relay;
  for (size_t i = 0; i < kernels.size(); ++i) {
    const auto suits = [&](const Candidate<Schedule>& candidate) {
      const TileSchedule& tiles = tiles_of(candidate.answer);
      // Rows are loaded past their ends, where a ring may hold an entry that is being written.
      return !std::holds_alternative<RowSchedule>(candidate.answer) && tiles.team.blocks == 1 &&
             tiles.team.threads <= threads && 3 * tiles.team.threads > 2 * threads &&
             resident_with(tiles, threads, target) >= resident &&
             (resident == 1 ||
              3 * resident * loaded_tile_bytes(kernels[i], tiles) >= target.processor_shared_bytes) &&
             tiles_for_each(tiles.tiling, kernels.front().ports[kStore].array, entry_axes) > 0;
    };
    const Candidate<Schedule>* best = nullptr;
    double least = HUGE_VAL;
    for (const Candidate<Schedule>& candidate : schedules[i]) {
      const double cost = suits(candidate) ? cost_in_relay(candidate, resident, target.weights()) : HUGE_VAL;
      if (cost < least) std::tie(best, least) = std::pair(&candidate, cost);
    }
    if (best == nullptr) return std::nullopt;
    Schedule& schedule = relay.kernels.emplace_back(ScheduledKernel{kernels[i], best->answer}).schedule;
    TileSchedule& tiles = tiles_of(schedule);
    tiles.min_resident_blocks = resident_with(tiles, threads, target);
    tiles.team.threads = threads;
    tiles.tiling.sharing.clear();
    if (auto* transforms = std::get_if<TransformSchedule>(&schedule)) {
      transforms->prefetch_distance = 0;
      transforms->prefetched.clear();
      // Each wait for another kernel empties L1, so tables had better be short.
      if (transforms->twiddles == TwiddleSource::table) transforms->twiddles = TwiddleSource::products;
    }
  }
  return relay;
}

}  // namespace

int64_t Relay::tiles_per_entry(size_t kernel) const {
  return tiles_for_each(kernels[kernel].tiles().tiling, kernels.front().kernel.ports[kStore].array,
                        room.entry_axes);
}

int Relay::resident_blocks() const {
  int resident = kMostThreads;
  for (const ScheduledKernel& own : kernels) resident = std::min(resident, own.tiles().min_resident_blocks);
  return resident;
}

double Relay::share_left_apart() const {
  return entries().is_constant() ? 1
                                 : static_cast<double>(ceil_div(room.least_entries, 4)) / entries().typical();
}

RelayFeatures relay_features(const Relay& relay, const Target& target) {
  RelayFeatures features{
      .resident = static_cast<double>(relay.resident_blocks()),
      .processor_shared_bytes = static_cast<double>(target.processor_shared_bytes),
      .processors = static_cast<double>(target.processors),
      .has_longest_ring = relay.schedule.ring > 0 && relay.schedule.ring == relay.room.ring};
  for (size_t i = 0; i < relay.kernels.size(); ++i) {
    const ScheduledKernel& own = relay.kernels[i];
    // The relay has changed the schedule, and allows only as many blocks as all of its kernels do.
    const KernelFeatures kernel = features_as_scheduled(own, relay.resident_blocks(), target);
    features.cycles_apart += cost_of(kernel, target.weights());
    features.instructions += kernel.work.instructions * kWarp / kernel.work.threads;
    features.tile_bytes.push_back(loaded_tile_bytes(own.kernel, own.tiles()));
    features.lag_tiles += static_cast<double>(relay.schedule.lag * relay.tiles_per_entry(i));
  }
  return features;
}

std::vector<Candidate<std::optional<Relay>>> list_relays(
    std::span<const FusedKernel> kernels, std::span<const std::vector<Candidate<Schedule>>> schedules,
    const RelayRoom& room, const Target& target) {
  std::vector<Candidate<std::optional<Relay>>> relays;
  const auto add = [&](std::optional<Relay> relay, const RelayFeatures& features) {
    relays.push_back(
        {std::move(relay), cost_of(features, target.weights()), relays.size(), share_features({features})});
  };
  RelayFeatures apart;
  for (const auto& of_kernel : schedules) apart.cycles_apart += of_kernel.front().cost;
  add(std::nullopt, apart);
  std::vector<std::pair<int, int>> teams{{kWarp, 1}};
  for (const int threads : kRelayThreads) {
    for (const int resident : kRelayResidents) teams.emplace_back(threads, resident);
  }
  for (const auto& [threads, resident] : teams) {
    const std::optional<Relay> picked =
        pick_schedules(kernels, schedules, threads, resident, room.entry_axes, target);
    if (!picked) continue;
    for (const double share : {0.667, 1.0}) {
      Relay relay = placed(*picked, threads, room, share);
      const RelayFeatures features = relay_features(relay, target);
      add(std::move(relay), features);
    }
  }
  shortlist(relays, relays.size());
  return relays;
}

}  // namespace heddle
