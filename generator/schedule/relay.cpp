#include "generator/schedule/relay.hpp"

#include "generator/cost/cost.hpp"
#include "generator/cost/features.hpp"
#include "generator/fuse/overlap.hpp"
#include "generator/schedule/describe.hpp"

namespace heddle {
namespace {

constexpr size_t kMostLaps = 5;
constexpr int64_t kLeastRing = 4;
constexpr int64_t kMostRing = 128;
constexpr int64_t kRingAlignment = 256;

Size entry_bytes(Array array) {
  array.shape.front() = 1;
  return array.dense_bytes();
}

/// How many consecutive tiles make up one entry; 0 if the grid does not go entry by entry.
int64_t tiles_per_entry(const Tiling& tiling, const Size& entries) {
  const std::vector<int> order = memory_order(tiling.dimensions, tiling.grid_order);
  const Dimension& slowest = tiling.dimensions[order.back()];
  const Dimension::Part& first = slowest.parts.front();
  if (slowest.whole || first.axis != 0 || first.extent != entries) return 0;
  Tiling one = tiling;
  Size& extent = one.dimensions[order.back()].extent = 1;
  for (const Dimension::Part& part : std::span(slowest.parts).subspan(1)) extent = extent * part.extent;
  const Size tiles = one.tile_count();
  return extent.divided_exactly(tiling.tile[order.back()]) && tiles.is_constant() ? tiles.constant() : 0;
}

bool may_relay(const std::vector<Part>& parts, bool in_place) {
  const Array& input = parts.front().plan.source;
  const Array& output = parts.back().plan.destination;
  if (in_place && (!lie_alike(input, output) || input.planar != output.planar)) return false;
  return std::ranges::all_of(parts, [&](const Part& part) {
    return ((&part == &parts.front() && !in_place) || keeps_first_axis(part.plan, kLoad)) &&
           ((&part == &parts.back() && !in_place) || keeps_first_axis(part.plan, kStore));
  });
}

/// How many blocks of so many threads a multiprocessor holds, if each thread needs what it does in `tiles`.
int resident_with(const TileSchedule& tiles, int threads, const Target& target) {
  if (tiles.min_resident_blocks == 0) return target.processor_threads / 2 / threads;
  return tiles.min_resident_blocks * tiles.team.threads / threads;
}

double tile_bytes(const KernelPlan& plan, const TileSchedule& tiles) {
  return static_cast<double>(volume(tiles.tiling.tile) * bytes_of(plan.dtype_at(plan.load_end)));
}

int resident_of(const Relay& relay) {
  int resident = kMostThreads;
  for (const PlannedKernel& lap : relay.laps) resident = std::min(resident, lap.tiles().min_resident_blocks);
  return resident;
}

RelayFeatures features_of(const Relay& relay, double cycles_apart, const Target& target) {
  RelayFeatures features{.cycles_apart = cycles_apart,
                         .resident = static_cast<double>(resident_of(relay)),
                         .processor_shared_bytes = static_cast<double>(target.processor_shared_bytes),
                         .processors = static_cast<double>(target.processors),
                         .has_longest_ring = relay.schedule.ring == relay.room.ring};
  for (const PlannedKernel& lap : relay.laps) {
    features.tile_bytes.push_back(tile_bytes(lap.plan, lap.tiles()));
    features.lag_tiles +=
        static_cast<double>(relay.schedule.lag * tiles_per_entry(lap.tiles().tiling, relay.entries()));
  }
  return features;
}

/// Gives the arrays between the laps their rings. Those at the ends are touched once, and leave L2 first.
void place_rings(Relay& relay, bool in_place) {
  int64_t offset = round_up(relay_counter_bytes(relay.laps.size(), relay.room.ring), kRingAlignment);
  for (size_t i = 1; i < relay.laps.size(); ++i) {
    Array& ring = relay.laps[i - 1].plan.destination;
    ring.name = "ring";
    ring.buffer.byte_offset = offset;
    ring.aliased = true;
    ring.ring = relay.schedule.ring;
    relay.laps[i].plan.source = ring;
    offset += round_up(entry_bytes(ring).constant() * ring.ring, kRingAlignment);
  }
  relay.laps.front().plan.source.aliased = relay.laps.back().plan.destination.aliased = in_place;
  tiles_of(relay.laps.front().schedule).hints[kLoad] = ir::CacheHint::streaming;
  tiles_of(relay.laps.back().schedule).hints[kStore] = ir::CacheHint::streaming;
}

/// Each part's best schedule that suits blocks of this size, of which at least `resident` fit.
std::optional<Candidate<Relay>> pick_laps(const std::vector<Part>& parts,
                                          const std::vector<std::vector<Candidate<Schedule>>>& schedules,
                                          int threads, int resident, const Target& target) {
  const Size& entries = parts.front().plan.destination.shape.front();
  Candidate<Relay> relay;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto best = std::ranges::find_if(schedules[i], [&](const Candidate<Schedule>& candidate) {
      const TileSchedule& tiles = tiles_of(candidate.answer);
      // Rows are loaded past their ends, where a ring may hold an entry that is being written.
      return !std::holds_alternative<RowSchedule>(candidate.answer) && tiles.team.blocks == 1 &&
             tiles.team.threads <= threads && 3 * tiles.team.threads > 2 * threads &&
             resident_with(tiles, threads, target) >= resident &&
             (resident == 1 ||
              3 * resident * tile_bytes(parts[i].plan, tiles) >= target.processor_shared_bytes) &&
             tiles_per_entry(tiles.tiling, entries) > 0;
    });
    if (best == schedules[i].end()) return std::nullopt;
    PlannedKernel& lap = relay.answer.laps.emplace_back(PlannedKernel{parts[i], best->answer});
    TileSchedule& tiles = tiles_of(lap.schedule);
    tiles.min_resident_blocks = resident_with(tiles, threads, target);
    tiles.team.threads = threads;
    if (auto* transforms = std::get_if<TransformSchedule>(&lap.schedule)) {
      transforms->prefetch_distance = 0;
      // Each wait for a lap empties L1, so tables had better be short.
      if (transforms->twiddles == TwiddleSource::table) transforms->twiddles = TwiddleSource::products;
    }
    relay.cost += best->cost;
  }
  return relay;
}

}  // namespace

std::optional<RelayRoom> relay_room(const std::vector<Part>& parts, bool in_place, const Target& target) {
  if (parts.size() < 2 || parts.size() > kMostLaps) return std::nullopt;
  const Shape& first = parts.front().plan.destination.shape;
  int64_t bytes = 0;
  int64_t largest = 1;
  for (const Part& part : std::span(parts).subspan(1)) {
    const Array& between = part.plan.source;
    if (between.shape.empty() || first.empty() || between.shape.front() != first.front() ||
        !entry_bytes(between).is_constant() || entry_bytes(between).constant() > target.cache_bytes)
      return std::nullopt;
    bytes += entry_bytes(between).constant();
    largest = std::max(largest, entry_bytes(between).constant());
  }
  RelayRoom room{.ring = std::min(target.cache_bytes / 2 / std::max<int64_t>(bytes, 1), kMostRing)};
  room.bytes =
      relay_counter_bytes(parts.size(), room.ring) + room.ring * bytes + kRingAlignment * std::ssize(parts);
  room.least_entries =
      std::max(ceil_div(room.bytes, largest), ceil_div(target.cache_bytes, std::max<int64_t>(bytes, 1)));
  if (room.ring < kLeastRing || room.is_used(first.front()) == 0 || !may_relay(parts, in_place))
    return std::nullopt;
  return room;
}

std::vector<Candidate<std::optional<Relay>>> list_relays(
    const std::vector<Part>& parts, const std::vector<std::vector<Candidate<Schedule>>>& schedules,
    const RelayRoom& room, bool in_place, const Target& target) {
  std::vector<Candidate<std::optional<Relay>>> relays;
  const auto add = [&](std::optional<Relay> relay, const RelayFeatures& features) {
    relays.push_back(
        {std::move(relay), cost_of(features, target.weights()), relays.size(), share_features({features})});
  };
  RelayFeatures apart;
  for (const auto& of_part : schedules) apart.cycles_apart += of_part.front().cost;
  add(std::nullopt, apart);
  for (const auto& [threads, resident] :
       {std::pair{256, 4}, {256, 2}, {128, 4}, {512, 2}, {64, 4}, {32, 1}}) {
    const std::optional<Candidate<Relay>> laps = pick_laps(parts, schedules, threads, resident, target);
    if (!laps) continue;
    for (const int64_t ring : {std::max(room.ring * 2 / 3, kLeastRing), room.ring}) {
      Relay relay = laps->answer;
      relay.room = room;
      relay.schedule = {threads, ring, ring / 2};
      place_rings(relay, in_place);
      const RelayFeatures features = features_of(relay, laps->cost, target);
      add(std::move(relay), features);
    }
  }
  shortlist(relays, relays.size());
  return relays;
}

std::array<BuiltKernel, 2> build_relay(const Relay& relay, TablePool& tables) {
  std::vector<Lap> laps;
  for (const PlannedKernel& lap : relay.laps) {
    const Tiling& tiling = lap.tiles().tiling;
    laps.push_back({tiles_per_entry(tiling, relay.entries()), tiling.tile_number(),
                    [&lap](KernelBuilder& builder) { build_tile(builder, lap); }});
  }
  std::array built{build_relay_start(laps.size(), relay.schedule.ring, tables),
                   build_relay(laps, relay.entries(), relay.schedule, tables)};
  built[0].function.description = {"Sets the relay's counters to 0."};
  built[1].function.description = {to_string(answer_of(relay))};
  built[1].function.min_resident_blocks = resident_of(relay);
  return built;
}

}  // namespace heddle
