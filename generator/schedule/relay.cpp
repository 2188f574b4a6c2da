#include "generator/schedule/relay.hpp"

#include "generator/cost/cost.hpp"
#include "generator/cost/features.hpp"
#include "generator/fuse/overlap.hpp"

namespace heddle {
namespace {

constexpr size_t kMostRelayed = 5;
constexpr int64_t kLeastRing = 4;
constexpr int64_t kMostRing = 128;
constexpr int64_t kRingAlignment = 256;

Size entry_bytes(Array array) {
  array.shape.front() = 1;
  return array.dense_bytes();
}

/// How many consecutive tiles make up one entry; 0 if the grid does not go entry by entry.
int64_t tiles_for_each(const Tiling& tiling, const Size& entries) {
  const std::vector<int> order = tiling.grid();
  const Dimension& slowest = tiling.dimensions[order.back()];
  const Dimension::Part& first = slowest.parts.front();
  if (slowest.whole || first.axis != 0 || first.extent != entries) return 0;
  Tiling one = tiling;
  Size& extent = one.dimensions[order.back()].extent = 1;
  for (const Dimension::Part& part : std::span(slowest.parts).subspan(1)) extent = extent * part.extent;
  const Size tiles = one.team_count();
  return extent.divided_exactly(tiling.tile[order.back()]) && tiles.is_constant() ? tiles.constant() : 0;
}

int64_t counter_bytes(size_t kernels, int64_t ring) {
  return counter_count(kernels, ring) * kCounterWords * 4;
}

/// Whether all that a kernel stores is an array for the leading load of the next, and for no other.
bool hands_on(std::span<const FusedKernel> kernels) {
  const BufferArgument& between = kernels[0].ports[kStore].array.buffer;
  // A reduction's slots suit only the team that it was scheduled for.
  return between.role == BufferArgument::Role::workspace && !kernels[0].adds(kStore) &&
         std::ranges::none_of(kernels.first(2), &FusedKernel::has_reductions) &&
         std::ranges::count(kernels[0].ports, true, &Port::is_store) == 1 &&
         kernels[1].ports[kLoad].array.lies_in(between) && ports_in(kernels, between) == 2;
}

/// Whether the last kernel overwrites what an earlier one loads; nothing if it does so in a way that needs
/// them to have finished. Only an entry's own first load comes before its last store in a relay.
std::optional<bool> works_in_place(std::span<const FusedKernel> kernels, const Graph& graph) {
  const Array& input = kernels.front().ports[kLoad].array;
  const Array& output = kernels.back().ports[kStore].array;
  bool in_place = false;
  for (const Sink& sink : graph.sinks) {
    if (!sink.overwrites || ports_in(kernels.first(kernels.size() - 1), *sink.overwrites) == 0) continue;
    in_place = sink.array.lies_in(output.buffer) && ports_in(kernels, output.buffer) == 1 &&
               input.lies_in(*sink.overwrites) && ports_in(kernels, input.buffer) == 1 &&
               lie_alike(input, output) && input.planar == output.planar;
    if (!in_place) return std::nullopt;
  }
  return in_place;
}

bool keeps_entries(std::span<const FusedKernel> kernels, bool in_place) {
  return std::ranges::all_of(kernels, [&](const FusedKernel& kernel) {
    return ((&kernel == &kernels.front() && !in_place) || keeps_first_axis(kernel, kLoad)) &&
           ((&kernel == &kernels.back() && !in_place) || keeps_first_axis(kernel, kStore));
  });
}

/// How many blocks of so many threads a multiprocessor holds, if each thread needs what it does in `tiles`.
int resident_with(const TileSchedule& tiles, int threads, const Target& target) {
  if (tiles.min_resident_blocks == 0) return target.processor_threads / 2 / threads;
  return tiles.min_resident_blocks * tiles.team.threads / threads;
}

double loaded_tile_bytes(const FusedKernel& kernel, const TileSchedule& tiles) {
  return static_cast<double>(volume(tiles.tiling.tile) * bytes_of(kernel.steps[kernel.edge_of(kLoad)].dtype));
}

RelayFeatures features_of(const Relay& relay, double cycles_apart, const Target& target) {
  RelayFeatures features{.cycles_apart = cycles_apart,
                         .resident = static_cast<double>(relay.resident_blocks()),
                         .processor_shared_bytes = static_cast<double>(target.processor_shared_bytes),
                         .processors = static_cast<double>(target.processors),
                         .has_longest_ring = relay.schedule.ring == relay.room.ring};
  for (const ScheduledKernel& own : relay.kernels) {
    features.tile_bytes.push_back(loaded_tile_bytes(own.kernel, own.tiles()));
    features.lag_tiles +=
        static_cast<double>(relay.schedule.lag * tiles_for_each(own.tiles().tiling, relay.entries()));
  }
  return features;
}

/// Gives the arrays between the kernels their rings. Those at the ends are touched once, and leave L2 first.
void place_rings(Relay& relay) {
  int64_t offset = round_up(counter_bytes(relay.kernels.size(), relay.room.ring), kRingAlignment);
  for (size_t i = 1; i < relay.kernels.size(); ++i) {
    Array& ring = relay.kernels[i - 1].kernel.ports[kStore].array;
    const std::vector<Size> scheduled_for = ring.strides;
    ring = dense_array("ring", ring.shape, ring.dtype,
                       {.role = BufferArgument::Role::workspace, .byte_offset = offset});
    if (scheduled_for.front() == ring.strides.front()) ring.strides = scheduled_for;
    ring.aliased = true;
    ring.ring = relay.schedule.ring;
    relay.kernels[i].kernel.ports[kLoad].array = ring;
    offset += round_up(entry_bytes(ring).constant() * ring.ring, kRingAlignment);
  }
  for (ScheduledKernel& own : relay.kernels) own.kernel.ports[kLoad].races = false;
  std::vector<Port>& last = relay.kernels.back().kernel.ports;
  relay.kernels.front().kernel.ports[kLoad].array.aliased = relay.room.in_place;
  last[kStore].array.aliased =
      relay.room.in_place ||
      std::any_of(last.begin() + kStore + 1, last.end(), [](const Port& port) { return port.array.aliased; });
  tiles_of(relay.kernels.front().schedule).hints[kLoad] = ir::CacheHint::streaming;
  tiles_of(relay.kernels.back().schedule).hints[kStore] = ir::CacheHint::streaming;
}

/// Each kernel's best schedule that suits blocks of this size, of which at least `resident` fit.
std::optional<Candidate<Relay>> pick_schedules(std::span<const FusedKernel> kernels,
                                               std::span<const std::vector<Candidate<Schedule>>> schedules,
                                               int threads, int resident, const Target& target) {
  const Size& entries = kernels.front().ports[kStore].array.shape.front();
  Candidate<Relay> relay;
  for (size_t i = 0; i < kernels.size(); ++i) {
    const auto best = std::ranges::find_if(schedules[i], [&](const Candidate<Schedule>& candidate) {
      const TileSchedule& tiles = tiles_of(candidate.answer);
      // Rows are loaded past their ends, where a ring may hold an entry that is being written.
      return !std::holds_alternative<RowSchedule>(candidate.answer) && tiles.team.blocks == 1 &&
             tiles.team.threads <= threads && 3 * tiles.team.threads > 2 * threads &&
             resident_with(tiles, threads, target) >= resident &&
             (resident == 1 ||
              3 * resident * loaded_tile_bytes(kernels[i], tiles) >= target.processor_shared_bytes) &&
             tiles_for_each(tiles.tiling, entries) > 0;
    });
    if (best == schedules[i].end()) return std::nullopt;
    Schedule& schedule =
        relay.answer.kernels.emplace_back(ScheduledKernel{kernels[i], best->answer}).schedule;
    TileSchedule& tiles = tiles_of(schedule);
    tiles.min_resident_blocks = resident_with(tiles, threads, target);
    tiles.team.threads = threads;
    if (auto* transforms = std::get_if<TransformSchedule>(&schedule)) {
      transforms->prefetch_distance = 0;
      transforms->prefetched.clear();
      // Each wait for another kernel empties L1, so tables had better be short.
      if (transforms->twiddles == TwiddleSource::table) transforms->twiddles = TwiddleSource::products;
    }
    relay.cost += best->cost;
  }
  return relay;
}

}  // namespace

int64_t Relay::tiles_per_entry(size_t kernel) const {
  return tiles_for_each(kernels[kernel].tiles().tiling, entries());
}

int Relay::resident_blocks() const {
  int resident = kMostThreads;
  for (const ScheduledKernel& own : kernels) resident = std::min(resident, own.tiles().min_resident_blocks);
  return resident;
}

std::optional<RelayRoom> relay_room(const std::vector<FusedKernel>& kernels, const Graph& graph,
                                    const Target& target) {
  std::span<const FusedKernel> relayed = std::span(kernels).last(1);
  while (relayed.size() < kernels.size() && hands_on(std::span(kernels).last(relayed.size() + 1)))
    relayed = std::span(kernels).last(relayed.size() + 1);
  if (relayed.size() < 2 || relayed.size() > kMostRelayed) return std::nullopt;
  const Shape& first = relayed.front().ports[kStore].array.shape;
  int64_t bytes = 0;
  int64_t largest = 1;
  for (const FusedKernel& kernel : relayed.subspan(1)) {
    const Array& between = kernel.ports[kLoad].array;
    if (between.shape.empty() || first.empty() || between.shape.front() != first.front() ||
        !entry_bytes(between).is_constant() || entry_bytes(between).constant() > target.cache_bytes)
      return std::nullopt;
    bytes += entry_bytes(between).constant();
    largest = std::max(largest, entry_bytes(between).constant());
  }
  const std::optional<bool> in_place = works_in_place(relayed, graph);
  RelayRoom room{.in_place = in_place.value_or(false),
                 .ring = std::min(target.cache_bytes / 2 / std::max<int64_t>(bytes, 1), kMostRing)};
  const int64_t needed =
      counter_bytes(relayed.size(), room.ring) + room.ring * bytes + kRingAlignment * std::ssize(relayed);
  room.least_entries =
      std::max(ceil_div(needed, largest), ceil_div(target.cache_bytes, std::max<int64_t>(bytes, 1)));
  room.space = {kernels.size() - relayed.size(), room.is_used(first.front()) * needed};
  if (room.ring < kLeastRing || room.is_used(first.front()) == 0 || !in_place ||
      !keeps_entries(relayed, *in_place))
    return std::nullopt;
  return room;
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
  for (const auto& [threads, resident] :
       {std::pair{256, 4}, {256, 2}, {128, 4}, {512, 2}, {64, 4}, {32, 1}}) {
    const std::optional<Candidate<Relay>> picked =
        pick_schedules(kernels, schedules, threads, resident, target);
    if (!picked) continue;
    for (const int64_t ring : {std::max(room.ring * 2 / 3, kLeastRing), room.ring}) {
      Relay relay = picked->answer;
      relay.room = room;
      relay.schedule = {threads, ring, ring / 2};
      place_rings(relay);
      const RelayFeatures features = features_of(relay, picked->cost, target);
      add(std::move(relay), features);
    }
  }
  shortlist(relays, relays.size());
  return relays;
}

}  // namespace heddle
