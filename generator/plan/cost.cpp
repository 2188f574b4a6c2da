#include "generator/plan/cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace heddle {
namespace {

constexpr int kSector = 32;
constexpr int kLine = 128;
constexpr int kReservedSharedBytes = 1024;
constexpr int64_t kWaveTiles = 64;
constexpr int64_t kManyRows = 512;
constexpr double kPagesApartBytes = 65536;

/// A multiprocessor's share of the memory's bandwidth, in bytes for each cycle.
constexpr double kBytesPerCycle = 18.8;
constexpr double kIssuesPerCycle = 3.8;

/// The largest of some times, plus a little for the others, since they never overlap perfectly.
double soft_max(std::initializer_list<double> times) {
  constexpr double kSharpness = 6.6;
  const double largest = std::max(times);
  double sum = 0;
  for (const double time : times) sum += std::pow(time / largest, kSharpness);
  return largest * std::pow(sum, 1 / kSharpness);
}

/// What a side's bytes cost, over the same bytes in one aligned stream.
double stream_weight(const Transfers& moved, Side side) {
  // A request that takes only parts of its lines keeps L2 as busy as one that takes them whole.
  const double fragments = std::clamp(moved.lines * kLine / moved.bytes - 1, 0.0, side == kLoad ? 3.0 : 12.0);
  if (side == kLoad) return 1 + 0.07 * fragments + (moved.alignment < kLine ? 15 : 12.3) / moved.row_bytes;
  // L2 has to merge each part of a sector that is stored alone, and writes back best what lies together.
  return 1 + 0.03 * fragments + 0.7 * moved.overfetch +
         (moved.alignment < kSector ? 40 : 8) / moved.row_bytes + 274 / std::max(moved.wave_bytes, 1024.0);
}

double memory_cycles(const Work& work, double together) {
  double bytes = 0.06 * work.table_bytes + 0.45 * work.remote_bytes;
  for (const Side side : {kLoad, kStore})
    bytes += work.transfers[side].bytes * stream_weight(work.transfers[side], side);
  // The more is under way at once, the more rows of the memory compete to be open.
  const double crowding = 1 + 0.048 * std::log2(work.transfers[kLoad].bytes * together / 32768 + 1);
  return bytes * crowding / kBytesPerCycle;
}

/// Of L1 and shared memory, and of the arithmetic that they do not hide.
double compute_cycles(const Work& work) {
  const double thread_instructions = work.instructions * kWarp / work.threads;
  const double lines = work.transfers[kLoad].lines + work.transfers[kStore].lines;
  // Long code misses the instruction cache, and the warps of a large block reach each barrier in convoy.
  const double issue = 0.093 * work.instructions * (1 + thread_instructions / 7000);
  const double convoy = 1 + 0.067 * std::log2(work.threads / kWarp);
  return (issue + 0.79 * work.wavefronts + 0.8 * lines) * convoy;
}

int64_t address_of(const Walk& walk, int64_t number) {
  int64_t address = 0;
  for (const auto& [stride, extent] : walk.digits) {
    if (number == 0) break;
    address += number % extent * stride;
    number /= extent;
  }
  return address;
}

/// How many of a thread's elements lie side by side.
int64_t vector_elements(const Walk& walk, int element_bytes) {
  int64_t width = 1;
  for (int64_t k = 1; k < walk.run && width < walk.widest; ++k)
    width += address_of(walk, k) == width * element_bytes ? 1 : 0;
  return width >= walk.widest ? walk.widest : int64_t{1} << std::ilogb(width);
}

double distinct(std::array<int64_t, kWarp> addresses, size_t count, int granule) {
  for (int64_t& address : addresses) address /= granule;
  return static_cast<double>(std::unique(addresses.begin(), addresses.begin() + count) - addresses.begin());
}

/// The runs in the distribution's rows, if rounds of so many threads begin anywhere in one; otherwise 0.
int64_t broken_row(const Distribution& distribution, int threads) {
  const int64_t round = threads * distribution.run;
  int64_t elements = 1;
  for (size_t i = 0; i + 1 < distribution.order.size(); ++i) {
    elements *= distribution.digits[distribution.order[i]].extent;
    if (round % elements != 0 && elements % round != 0)
      return elements / std::gcd(elements, distribution.run);
  }
  return 0;
}

}  // namespace

void keep_to_rows(Distribution& distribution, int threads) {
  const int64_t row = broken_row(distribution, threads);
  const int64_t takers = row == 0 ? 0 : threads / row * row;
  distribution.takers = 5 * takers >= 4 * threads ? static_cast<int>(takers) : 0;
}

void add_divisions(Work& work, const Distribution& distribution) {
  if (broken_row(distribution, distribution.takers == 0 ? work.threads : distribution.takers) == 0) return;
  work.instructions += 10.0 * static_cast<double>(distribution.rounds(work.threads) * work.threads) / kWarp;
}

Walk walk_of(const Geometry& geometry, Side side, const Distribution& distribution, int threads) {
  Walk walk{.run = distribution.run, .slots = distribution.rounds(threads) * distribution.run};
  for (const int position : distribution.order) {
    const Digit& digit = distribution.digits[position];
    const bool is_nearest = digit.axis == geometry.order(side).front();
    const double distance =
        is_nearest ? geometry.element_bytes(side) : geometry.dimensions()[digit.axis].distance[side];
    walk.digits.emplace_back(static_cast<int64_t>(std::min(distance, 0x1p40)) * digit.weight, digit.extent);
  }
  return walk;
}

void add_transfer(Work& work, const Geometry& geometry, Side side, const Extents& tile, const Walk& walk) {
  constexpr int kSamples = 3;
  const int bytes = geometry.element_bytes(side);
  const int64_t width = vector_elements(walk, bytes);
  int64_t runs = 1;
  for (const auto& digit : walk.digits) runs *= digit.second;
  runs /= walk.run;
  int64_t next_tile = 0;
  int64_t next_row = kLine;
  double row_distance = 0;
  const double row_bytes = geometry.contiguous_bytes(tile, side);
  for (int d = 0; d < std::ssize(tile); ++d) {
    const Dimension& dimension = geometry.dimensions()[d];
    const auto step = static_cast<int64_t>(std::fmod(dimension.distance[side], kLine));
    if (dimension.distance[side] >= row_bytes) next_row |= step;
    if (dimension.distance[side] > row_bytes && tile[d] >= kManyRows)
      row_distance = std::min(row_distance == 0 ? HUGE_VAL : row_distance, dimension.distance[side]);
    if (!dimension.whole && tile[d] < geometry.extent(d)) next_tile |= step * tile[d] % kLine;
  }
  // Rows that lie pages apart gain nothing from each other, and cost as if they were shorter.
  const double reach = row_distance < kPagesApartBytes ? 1 : row_bytes > kSector ? 0.55 : 0.2;
  const int64_t alignment =
      std::max(int64_t{1} << std::countr_zero(static_cast<uint64_t>(next_row | next_tile)), walk.alignment);

  const auto lanes = static_cast<size_t>(std::min<int64_t>(runs, kWarp));
  double sectors = 0;
  double lines = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    const int64_t first = runs / kWarp * sample / kSamples * kWarp;
    std::array<int64_t, kWarp> addresses{};
    for (size_t lane = 0; lane < lanes; ++lane) {
      const int64_t number = (first + static_cast<int64_t>(lane)) * walk.run + sample * width % walk.run;
      addresses[lane] = address_of(walk, number) + (walk.alignment == 0 ? next_tile * sample : 0);
    }
    std::sort(addresses.begin(), addresses.begin() + lanes);
    sectors += distinct(addresses, lanes, kSector) / kSamples;
    lines += distinct(addresses, lanes, kLine) / kSamples;
  }

  const auto accesses =
      static_cast<double>(runs * walk.run) / static_cast<double>(width * static_cast<int64_t>(lanes));
  const auto useful = static_cast<double>(runs * walk.run * bytes);
  const double overfetch = walk.alignment != 0 ? 0 : std::max(accesses * sectors * kSector / useful - 1, 0.0);
  work.transfers[side] = {useful,
                          overfetch,
                          accesses * std::max(lines, static_cast<double>(width * bytes * kWarp) / kLine),
                          row_bytes * reach,
                          geometry.contiguous_bytes(geometry.repeated(tile, kWaveTiles), side),
                          alignment};
  work.instructions +=
      2.0 * static_cast<double>(walk.slots) / static_cast<double>(width) * work.threads / kWarp;
}

void add_shared_access(Work& work, double slots, int element_bytes, int64_t width) {
  const double accesses = slots / static_cast<double>(width) * work.threads / kWarp;
  work.instructions += accesses;
  work.wavefronts += accesses * std::max(static_cast<double>(width * element_bytes * kWarp) / kLine, 1.0);
}

int resident_blocks(const Work& work, const Target& target) {
  // Each of the four schedulers has a quarter of the registers, and hands them out eight to a thread at a
  // time.
  const int64_t registers = round_up(std::min(work.registers, kMostRegisters), 8);
  const int64_t warps = target.processor_registers / 4 / (registers * kWarp) * 4;
  const int64_t by_shared =
      target.processor_shared_bytes / (work.shared_bytes + kReservedSharedBytes + ir::kPrimitiveSharedBytes);
  // The GPUs that hold 2048 threads hold 32 blocks, and the others at least 16.
  const int most_blocks = target.processor_threads >= 2048 ? 32 : 16;
  const int64_t most_threads = std::min<int64_t>(warps * kWarp, target.processor_threads);
  return static_cast<int>(
      std::clamp<int64_t>(std::min(most_threads / work.threads, by_shared), 1, most_blocks));
}

int64_t shared_budget(int resident, const Target& target) {
  const int share = resident == 1 ? target.block_shared_bytes
                                  : target.processor_shared_bytes / resident - kReservedSharedBytes;
  return std::min(share, target.block_shared_bytes) / kLine * kLine - ir::kPrimitiveSharedBytes;
}

double kernel_cycles(const Work& work, const Geometry& geometry, const TileSchedule& schedule,
                     const Target& target) {
  const int warps = static_cast<int>(round_up(work.threads / kWarp, 4));
  const int available = std::min(target.processor_registers / (warps * kWarp) / 8 * 8, kMostRegisters);
  const double spilling = 1 + 4.0 * std::max(work.registers - available, 0) / available;

  const Tiling& tiling = schedule.tiling;
  const int blocks = schedule.team.blocks;
  const double turns =
      std::max(geometry.tile_count(tiling.tile, tiling.margin) * blocks / target.processors, 1.0);
  const double together = std::min<double>(resident_blocks(work, target), std::ceil(turns));
  const double memory = memory_cycles(work, together) * geometry.fill(tiling.tile, tiling.margin);
  const double compute = compute_cycles(work) * spilling;
  // A block waits for its loads, computes, and stores; only its neighbours can use what it leaves idle.
  const double one_warp = 2.5 * work.instructions * kWarp / work.threads;
  const double waits = 800 + 60 * work.barriers + 4000 * work.deliveries;
  const double alone = waits + memory * (work.prefetched ? 0.19 : 0.5) + std::max(compute, one_warp);
  const double turn = soft_max(
      {memory, compute, work.instructions / kIssuesPerCycle * spilling, alone / std::pow(together, 0.77)});
  // A cluster starts only when there is room for all of it, and waits for its slowest warp.
  const double gaps = blocks == 1 ? 1
                                  : 1.14 + 0.015 * (blocks - 1) / std::sqrt(together) +
                                        std::max(one_warp - 4500, 0.0) / 15000;
  // Odd digits leave the blocks only scraps of lines to send each other.
  const double scraps = std::has_single_bit(static_cast<unsigned>(blocks)) ? 1 : 1.35;
  // Among equals, the block that is done soonest serves a small launch best.
  return turns * turn * gaps * scraps * std::pow(alone / 10000, 0.004) + 0.9 * alone;
}

}  // namespace heddle
