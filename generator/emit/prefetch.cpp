#include "generator/emit/prefetch.hpp"

#include <algorithm>

#include "generator/builders/array.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/fuse/routes.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

constexpr int64_t kBulkBytes = 4096;

/// A tile in the source: rows of `bytes`, numbered by `digits`.
struct Rows {
  std::vector<Digit> digits;  ///< Slowest first.
  int64_t bytes = 0;
};

Rows rows_of(const FusedKernel& kernel, const Tiling& tiling, PortId port) {
  const std::vector<int64_t> tile = kernel.tile_at(tiling.dimensions, tiling.tile, kernel.edge_of(port));
  Rows rows;
  for (const int d : memory_order(tiling.dimensions, port)) {
    const auto distance = static_cast<int64_t>(tiling.dimensions[d].distance[port]);
    if (tile[d] == 1 || tiling.dimensions[d].stride_bytes[port] == 0) continue;
    if (rows.digits.empty() && distance <= std::max<int64_t>(rows.bytes, kWidestAccess)) {
      rows.bytes = distance * tile[d];
    } else {
      rows.digits.insert(rows.digits.begin(), {d, tile[d], 1});
    }
  }
  // Padding takes no memory.
  if (rows.digits.empty())
    rows.bytes = static_cast<int64_t>(static_cast<double>(rows.bytes) * kernel.distinct_share(port));
  return rows;
}

}  // namespace

void prefetch(KernelBuilder& builder, const FusedKernel& kernel, const TileSchedule& schedule, PortId port,
              int distance) {
  const Array& array = kernel.ports[port].array;
  ir::Builder& ir = builder.ir();
  ir.comment("Start a later load on its way into L2.");
  const Team& team = schedule.team;
  const int64_t band = port == kLoad ? schedule.prefetch_band : 1;
  // Single lines hold up a transform's own loads. Long bulk requests hold up the writes between a cluster's
  // blocks.
  const bool by_lines = !kernel.has_transforms() || (team.blocks > 1 && band == 1);
  const int64_t piece_bytes = by_lines ? kLineBytes : kBulkBytes;
  const Rows rows = rows_of(kernel, schedule.tiling, port);
  const int64_t row_bytes = round_up(std::max<int64_t>(rows.bytes * band, 1), kWidestAccess);
  Shape counts;
  for (const Digit& digit : rows.digits) counts.emplace_back(digit.extent);
  const int64_t all_rows = element_count(counts).constant();
  const int64_t own_rows = ceil_div(all_rows, band);
  const int64_t row_pieces = ceil_div(row_bytes, piece_bytes);
  const int64_t pieces = own_rows * row_pieces;

  const TileLocator locate(schedule.tiling, distance);
  const int along = schedule.tiling.grid().front();
  const int64_t width = schedule.tiling.tile[along];
  const Index place_in_band = divide(divide(locate.origin(along), width).quotient, band).remainder;
  const Buffer source = buffer_of(builder, array, 0, false, ir::CacheHint::normal);
  for (int64_t first = 0; first < pieces; first += team.threads * team.blocks) {
    // A block makes its bulk requests one by one, so those of a cluster take turns.
    const Index piece =
        (by_lines ? team.thread() + team.rank() * team.threads : team.thread() * team.blocks + team.rank()) +
        first;
    const Coordinates place = unflatten(assume_below(piece, pieces), {own_rows, row_pieces});
    const Index number = place.front() + place_in_band * own_rows;
    Coordinates in_tile = join_digits(rows.digits, unflatten(assume_below(number, all_rows), counts),
                                      schedule.tiling.tile.size());
    in_tile[along] = in_tile[along] - place_in_band * width;
    const Site row = locate({in_tile, {}});
    // The constant is a shift or a flip along the row, which changes nothing in what the whole row takes.
    const Index offset = max(trace(kernel, port, row.at).byte_offset.without_constant(), 0);
    const Index start = divide(offset, kWidestAccess).quotient * kWidestAccess + place.back() * piece_bytes;
    const Index bytes = min(row_bytes - place.back() * piece_bytes, piece_bytes);
    const Condition wanted = Condition::less(piece, pieces) && Condition::less(number, all_rows) &&
                             Condition::less(start + bytes - 1, array.allocated_bytes()) && locate.exists();
    const ir::Value pointer = advance(builder, source.pointer, divide(start, source.unit_bytes).quotient);
    ir.add(ir::Op::prefetch, ir::Type::none,
           {pointer, emit(builder, wanted), emit(builder, bytes, ir::Type::i32)},
           by_lines ? ir::kOneLine : 0);
  }
}

}  // namespace heddle
