#include "generator/cost/row_work.hpp"

#include <numeric>

#include "generator/cost/transfers.hpp"

namespace heddle {
namespace {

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
    return static_cast<double>(rounds * std::ssize(rows.digits)) * 0.7;
  const int64_t skew = schedule.skew[side];
  const int64_t phases = skew / std::gcd(skew, step * geometry.stride(side, digit->axis).content());
  return static_cast<double>(std::min(rounds, digit == &rows.digits.back() ? phases : skew));
}

/// How often it has to work out anew which elements it takes of a stored row.
double positionings(const Geometry& geometry, const RowSchedule& schedule, const RowAlignment& alignment) {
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

}  // namespace

Work row_work(const RemapSearch& search, const RowSchedule& schedule, const RowLayout& layout,
              const RowAlignment& rows) {
  const Geometry& geometry = search.geometry();
  const auto bytes = [&](Side side) { return geometry.element_bytes(side); };
  Work work{.threads = schedule.team.threads, .shared_bytes = layout.bytes, .barriers = 1};
  const Extents& tile = schedule.tiling.tile;
  const int held_bytes = bytes_of(geometry.plan().source.dtype);
  const double warps = work.threads / kWarp;
  std::array<double, 2> slots{};
  for (const Side side : {kLoad, kStore}) {
    Walk walk = walk_of(geometry, side, schedule.distributions[side], work.threads);
    walk.widest = walk.run;
    walk.alignment = schedule.skew[side] * bytes(side);
    add_transfer(work, geometry, side, tile, walk);
    slots[side] = static_cast<double>(walk.slots);
    // Where tiles overlap, the second to come finds the data in L2.
    const auto own = static_cast<double>(volume(tile) * bytes(side));
    if (side == kLoad) work.table_bytes = work.transfers[side].bytes - own;
    work.transfers[side].bytes = own;
  }
  // A margin mends the seams between tiles, and not the ends of the dimension.
  const int top = schedule.along[kStore].back();
  const double unmended = schedule.tiling.margin.empty()
                              ? 1
                              : static_cast<double>(tile[top]) / static_cast<double>(geometry.extent(top));
  work.transfers[kStore].ragged = rows.starts_sectors ? 0 : unmended;
  const int64_t load = schedule.distributions[kLoad].run;
  const auto store = static_cast<double>(schedule.distributions[kStore].run);
  add_shared_access(work, slots[kLoad], held_bytes, load);
  const double gathers = slots[kStore] * warps;
  int64_t stored_rows = volume(tile);
  for (const int d : schedule.along[kStore]) stored_rows /= tile[d];
  const auto end_slots = static_cast<double>(stored_rows * rows.ends);
  work.wavefronts += gathers * layout.gather_wavefronts + end_slots / kWarp * 3;
  work.transfers[kStore].lines += rows.ends == 0 ? 0 : end_slots * 1.5 / static_cast<double>(rows.ends);

  const double divisions = 4.0 * static_cast<double>(schedule.along[kStore].size() - 1) +
                           (rows.drifts ? 2 * uneven_divisions(geometry) : 0);
  work.instructions +=
      warps * ((10 + 2.5 * uneven_divisions(geometry)) * placings(geometry, schedule, kLoad) +
               2 * slots[kLoad] / static_cast<double>(load));
  work.instructions += warps * (placings(geometry, schedule, kStore) * 16 +
                                positionings(geometry, schedule, rows) * store * divisions +
                                slots[kStore] * ((bytes(kStore) < 4 ? 1.75 : 1) + 1 / store));
  if (schedule.spaced)
    work.instructions += warps * 3 * (slots[kStore] + slots[kLoad] / static_cast<double>(load));
  work.instructions += end_slots / kWarp * (24 + divisions);
  work.registers = 24 + static_cast<int>(slots[kLoad] * held_bytes / 4 + 2 * divisions);
  search.add_steps(work, slots[kStore]);
  return work;
}

}  // namespace heddle
