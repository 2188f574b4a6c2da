#include "generator/cost/row_work.hpp"

#include <numeric>

#include "generator/cost/transfers.hpp"

namespace heddle {
namespace {

/// Where each round finds its row anew, dividing out one digit costs this much of a placing.
constexpr double kPlacingsForEachDigit = 0.7;

/// Those that find a row of the source along uneven dimensions.
double uneven_divisions(const Geometry& geometry) {
  size_t count = 0;
  for (const Dimension& dimension : geometry.dimensions())
    count += dimension.uneven ? dimension.parts.size() - 1 : 0;
  return static_cast<double>(count);
}

/// How often a thread has to work out anew where its row starts.
double placings(const Geometry& geometry, const RowSchedule& schedule, Side side) {
  const Distribution& rows = schedule.distributions[side];
  const int64_t rounds = rows.rounds(schedule.team.threads);
  const int64_t vectors = rows.digits.front().extent / rows.run;
  if (rows.digits.size() == 1) return 1;
  if (side == kLoad && is_uneven(geometry.dimensions()))
    return static_cast<double>(std::min(rounds, rounds * rows.takers / vectors));
  if (vectors > rows.takers) return static_cast<double>(rounds * rows.takers / vectors);
  int64_t step = rows.takers / vectors;
  const Digit* digit = &rows.digits[1];
  for (; digit != &rows.digits.back() && step % digit->extent == 0; ++digit) step /= digit->extent;
  if (digit != &rows.digits.back() && digit->extent % step != 0)
    return static_cast<double>(rounds * std::ssize(rows.digits)) * kPlacingsForEachDigit;
  const int64_t skew = schedule.skew[side];
  const int64_t phases = skew / std::gcd(skew, step * geometry.stride(side, digit->axis).content());
  return static_cast<double>(std::min(rounds, digit == &rows.digits.back() ? phases : skew));
}

/// How often it has to work out anew which elements it takes of a stored row.
double positionings(const Geometry& geometry, const RowSchedule& schedule) {
  const RowAlignment& alignment = schedule.alignment;
  const Distribution& rows = schedule.distributions[kStore];
  const std::vector<int>& along = schedule.along[kStore];
  const int64_t round = rows.takers * rows.run;
  // A round of whole steps along the second dimension leaves each thread at its place in the first.
  const bool repeats =
      along.size() == 2 && round % schedule.tiling.tile[along.front()] == 0 && !alignment.drifts;
  const auto parts = static_cast<double>(repeats ? 1 : ceil_div(rows.digits.front().extent, round));
  const double phases = alignment.stored_alike ? 1 : placings(geometry, schedule, kStore);
  return std::min(parts * phases, static_cast<double>(rows.rounds(schedule.team.threads)));
}

/// Returns the slots of a thread. Ports that do not lead follow the store.
double add_rows(Work& work, const Geometry& geometry, const RowSchedule& schedule, PortId port) {
  const Side side = port == kLoad ? kLoad : kStore;
  Walk walk = walk_of(geometry, port, schedule.distributions[side], work.threads);
  walk.widest = port == side ? walk.run : 1;
  walk.alignment = port == side ? schedule.skew[side] * geometry.element_bytes(side) : 0;
  add_transfer(work, geometry, port, schedule.tiling.tile, walk);
  // Where tiles overlap, the second to come finds the data in L2.
  const auto own = static_cast<double>(volume(schedule.tiling.tile) * geometry.element_bytes(port));
  if (port == kLoad) work.table_bytes = work.transfers[port].bytes - own;
  work.transfers[port].bytes = own;
  return static_cast<double>(walk.slots);
}

}  // namespace

void add_row_loads(Work& work, const Geometry& geometry, const RowSchedule& schedule) {
  const int held_bytes = bytes_of(geometry.kernel().ports[kLoad].array.dtype);
  const double slots = add_rows(work, geometry, schedule, kLoad);
  const int64_t width = schedule.distributions[kLoad].run;
  add_shared_access(work, slots, held_bytes, width);
  work.instructions += work.threads / kWarp *
                       ((10 + 2.5 * uneven_divisions(geometry)) * placings(geometry, schedule, kLoad) +
                        (schedule.spaced ? 5 : 2) * slots / static_cast<double>(width));
  work.shared_bytes = schedule.layout.bytes;
  work.barriers = 1;
  work.registers = 24 + static_cast<int>(slots * held_bytes / 4);
}

void add_row_gathers(Work& work, const Geometry& geometry, const RowSchedule& schedule) {
  const Extents& tile = schedule.tiling.tile;
  const RowAlignment& rows = schedule.alignment;
  const double warps = work.threads / kWarp;
  const double slots = add_rows(work, geometry, schedule, kStore);
  for (PortId port = kStore + 1; port < geometry.ports(); ++port) add_rows(work, geometry, schedule, port);
  // A margin mends the seams between tiles, and not the ends of the dimension.
  const int top = schedule.along[kStore].back();
  const double unmended = schedule.tiling.margin.empty()
                              ? 1
                              : static_cast<double>(tile[top]) / static_cast<double>(geometry.extent(top));
  work.transfers[kStore].ragged = rows.starts_sectors ? 0 : unmended;
  int64_t stored_rows = volume(tile);
  for (const int d : schedule.along[kStore]) stored_rows /= tile[d];
  const auto end_slots = static_cast<double>(stored_rows * rows.ends);
  work.wavefronts += slots * warps * schedule.layout.gather_wavefronts + end_slots / kWarp * 3;
  work.transfers[kStore].lines += rows.ends == 0 ? 0 : end_slots * 1.5 / static_cast<double>(rows.ends);

  const auto width = static_cast<double>(schedule.distributions[kStore].run);
  const double divisions = 4.0 * static_cast<double>(schedule.along[kStore].size() - 1) +
                           (rows.drifts ? 2 * uneven_divisions(geometry) : 0);
  const double each = (geometry.element_bytes(kStore) < 4 ? 1.75 : 1) + 1 / width + (schedule.spaced ? 3 : 0);
  work.instructions += warps * (placings(geometry, schedule, kStore) * 16 +
                                positionings(geometry, schedule) * width * divisions + slots * each);
  work.instructions += end_slots / kWarp * (24 + divisions);
  work.registers += static_cast<int>(2 * divisions);
}

void add_elastic_move(Work& work, const Geometry& geometry, const ElasticSchedule& schedule) {
  constexpr double kElementInstructions = 12;
  constexpr int kRegisters = 64;
  const Extents& tile = schedule.tiling.tile;
  for (PortId port = 0; port < geometry.ports(); ++port) {
    const auto bytes = static_cast<double>(volume(tile) * geometry.element_bytes(port));
    const auto row_bytes = static_cast<double>(schedule.row_bytes);
    work.transfers[port] = {.is_store = port == kStore,
                            .bytes = bytes,
                            .lines = bytes / row_bytes,
                            .row_bytes = row_bytes,
                            .wave_bytes = row_bytes};
  }
  const double warp_elements = static_cast<double>(volume(tile)) / kWarp;
  work.instructions += kElementInstructions * warp_elements;
  work.wavefronts += 2 * warp_elements;
  work.shared_bytes = schedule.shared_bytes;
  work.barriers = 1;
  work.registers = kRegisters;
}

}  // namespace heddle
