#include "generator/cost/cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace heddle {
namespace {

constexpr int kReservedSharedBytes = 1024;

/// What a side's bytes cost over the same bytes in one aligned stream. Costs in bytes are for each row.
struct StreamWeights {
  double row_bytes;
  double offset_row_bytes;  ///< If it does not start a line, for loads, or a sector, for stores.
  double fragments;  ///< A request that takes only parts of its lines keeps L2 as busy as one that takes them
                     ///< whole.
  double overfetch;
  /// If the tile that shares its last sectors comes too late to find them in L2.
  double forgotten_row_bytes;
};

struct MemoryWeights {
  double bytes_per_cycle;  ///< A multiprocessor's share of the bandwidth.
  std::array<StreamWeights, 2> sides;
  double wave_bytes;  ///< L2 writes back best what lies together.
  double cached;      ///< Of a byte that comes from L2.
  double crowding;    ///< The more is under way at once, the more rows of the memory compete to be open.
};

// A remap does little but move data, so it feels every flaw in that more sharply than a transform does.
constexpr MemoryWeights kRemapWeights{
    15.7, {{{5.6, 9.5, 0.017, 0.23, 63}, {5.7, 157, 0.02, 1.1, 250}}}, 82, 0.004, 0.017};
constexpr MemoryWeights kTransformWeights{
    18.8, {{{12.3, 2.7, 0.07, 0, 0}, {8, 32, 0.03, 0.7, 0}}}, 274, 0.06, 0.048};

/// Of traffic, after which L2 has forgotten half of what it held.
constexpr double kForgettingBytes = 5e7;
constexpr double kIssuesPerCycle = 3.8;

/// The largest of some times, plus a little for the others, since they never overlap perfectly.
double soft_max(std::initializer_list<double> times) {
  constexpr double kSharpness = 6.6;
  const double largest = std::max(times);
  double sum = 0;
  for (const double time : times) sum += std::pow(time / largest, kSharpness);
  return largest * std::pow(sum, 1 / kSharpness);
}

/// `apart` counts the tiles between one and the next along its rows.
double stream_weight(const Transfers& moved, Side side, double apart, const StreamWeights& weights) {
  const double fragments =
      std::clamp(moved.lines * kLineBytes / moved.bytes - 1, 0.0, side == kLoad ? 3.0 : 12.0);
  const double overfetch = side == kLoad ? std::min(moved.overfetch, 3.0) : moved.overfetch;
  const double offset = side == kStore ? moved.ragged : moved.alignment < kLineBytes ? 1 : 0;
  const double between = moved.alignment < 2 * kSectorBytes ? apart * moved.bytes : 0;
  const double each_row = weights.row_bytes + weights.offset_row_bytes * offset +
                          weights.forgotten_row_bytes * between / (between + kForgettingBytes);
  return 1 + weights.fragments * fragments + weights.overfetch * overfetch + each_row / moved.row_bytes;
}

double memory_cycles(const Work& work, const Geometry& geometry, const Tiling& tiling, double together) {
  constexpr double kTilesUnderWay = 512;
  constexpr double kRemoteWeight = 0.45;
  constexpr double kLeastWaveBytes = 1024;
  constexpr double kUncrowdedBytes = 32768;
  const MemoryWeights& weights = geometry.kernel().has_transforms() ? kTransformWeights : kRemapWeights;
  double bytes = weights.cached * work.table_bytes + kRemoteWeight * work.remote_bytes;
  for (PortId port = 0; port < work.transfers.size(); ++port) {
    const Transfers& moved = work.transfers[port];
    const Side side = moved.is_store ? kStore : kLoad;
    const double apart = geometry.tiles_apart(tiling, port);
    bytes += moved.bytes * stream_weight(moved, side, apart, weights.sides[side]) *
             (1 - moved.cached * (1 - weights.cached));
    if (!moved.is_store) continue;
    const double wave_bytes =
        std::min(moved.wave_bytes, moved.row_bytes * std::max(kTilesUnderWay / apart, 1.0));
    bytes += moved.bytes * weights.wave_bytes / std::max(wave_bytes, kLeastWaveBytes);
  }
  const double crowding =
      1 + weights.crowding * std::log2(work.loaded_bytes() * together / kUncrowdedBytes + 1);
  return bytes * crowding / weights.bytes_per_cycle * geometry.fill(tiling.tile, tiling.margin);
}

/// Of L1 and shared memory, and of the arithmetic that they do not hide.
double compute_cycles(const Work& work) {
  const double thread_instructions = work.instructions * kWarp / work.threads;
  // Long code misses the instruction cache, and the warps of a large block reach each barrier in convoy.
  const double issue = 0.093 * work.instructions * (1 + thread_instructions / 7000);
  const double convoy = 1 + 0.067 * std::log2(work.threads / kWarp);
  return (issue + 0.79 * work.wavefronts + 0.8 * work.lines()) * convoy;
}

double cluster_slowdown(int blocks, double together, double one_warp) {
  if (blocks == 1) return 1;
  // A cluster starts only when there is room for all of it, and waits for its slowest warp.
  const double gaps =
      1.14 + 0.015 * (blocks - 1) / std::sqrt(together) + std::max(one_warp - 4500, 0.0) / 15000;
  // Odd digits leave the blocks only scraps of lines to send each other.
  return gaps * (std::has_single_bit(static_cast<unsigned>(blocks)) ? 1 : 1.35);
}

}  // namespace

double Work::lines() const {
  double sum = 0;
  for (const Transfers& moved : transfers) sum += moved.lines;
  return sum;
}

double Work::loaded_bytes() const {
  double sum = 0;
  for (const Transfers& moved : transfers) sum += moved.is_store ? 0 : moved.bytes * (1 - moved.cached);
  return sum;
}

void add_shared_access(Work& work, double slots, int element_bytes, int64_t width) {
  const double accesses = slots / static_cast<double>(width) * work.threads / kWarp;
  work.instructions += accesses;
  work.wavefronts +=
      accesses * std::max(static_cast<double>(width * element_bytes * kWarp) / kLineBytes, 1.0);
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
  return std::min(share, target.block_shared_bytes) / kLineBytes * kLineBytes - ir::kPrimitiveSharedBytes;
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
  const double memory = memory_cycles(work, geometry, tiling, together);
  const double compute = compute_cycles(work) * spilling;
  // A block waits for its loads, computes, and stores; only its neighbours can use what it leaves idle.
  const double one_warp = 2.5 * work.instructions * kWarp / work.threads;
  const double waits = 800 + 60 * work.barriers + 4000 * work.deliveries;
  const double alone = waits + memory * (work.prefetched ? 0.19 : 0.5) + std::max(compute, one_warp);
  const double turn = soft_max(
      {memory, compute, work.instructions / kIssuesPerCycle * spilling, alone / std::pow(together, 0.77)});
  // Among equals, the block that is done soonest serves a small launch best.
  return turns * turn * cluster_slowdown(blocks, together, one_warp) * std::pow(alone / 10000, 0.004) +
         0.9 * alone;
}

}  // namespace heddle
