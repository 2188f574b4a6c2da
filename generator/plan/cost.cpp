#include "generator/plan/cost.hpp"

#include <algorithm>
#include <cmath>

namespace heddle {
namespace {

constexpr int kSector = 32;
constexpr int kLine = 128;
constexpr int kMostResidentBlocks = 32;
constexpr int kReservedSharedBytes = 1024;

/// A multiprocessor's share of the memory's bandwidth, in bytes for each cycle.
constexpr double kBytesPerCycle = 16;
constexpr double kIssuesPerCycle = 3.4;
constexpr double kWavefrontsPerCycle = 0.9;
constexpr double kLatencyCycles = 1500;

/// The largest of some times, plus a little for the others, since they never overlap perfectly.
double soft_max(std::initializer_list<double> times) {
  const double largest = std::max(times);
  double sum = 0;
  for (const double time : times) sum += std::pow(time / largest, 5);
  return largest * std::pow(sum, 1 / 5.0);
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

}  // namespace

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
  for (int d = 0; d < std::ssize(tile) && !walk.aligned; ++d) {
    const Dimension& dimension = geometry.dimensions()[d];
    if (dimension.whole || tile[d] >= geometry.extent(d)) continue;
    next_tile |= static_cast<int64_t>(std::fmod(dimension.distance[side], kLine)) * tile[d] % kLine;
  }

  const auto lanes = static_cast<size_t>(std::min<int64_t>(runs, kWarp));
  double sectors = 0;
  double lines = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    const int64_t first = runs / kWarp * sample / kSamples * kWarp;
    std::array<int64_t, kWarp> addresses{};
    for (size_t lane = 0; lane < lanes; ++lane) {
      const int64_t number = (first + static_cast<int64_t>(lane)) * walk.run + sample * width % walk.run;
      addresses[lane] = address_of(walk, number) + next_tile * sample;
    }
    std::sort(addresses.begin(), addresses.begin() + lanes);
    sectors += distinct(addresses, lanes, kSector) / kSamples;
    lines += distinct(addresses, lanes, kLine) / kSamples;
  }

  const auto accesses =
      static_cast<double>(runs * walk.run) / static_cast<double>(width * static_cast<int64_t>(lanes));
  const auto useful = static_cast<double>(runs * walk.run * bytes);
  const double overfetch = walk.aligned ? 0 : std::max(accesses * sectors * kSector / useful - 1, 0.0);
  // L1 serves the rest of a sector that a load has fetched, but each part of one that is stored goes to L2
  // alone.
  const double scatter = overfetch * (side == kLoad ? 0.06 : 0.5);
  const double narrowness = std::pow((side == kLoad ? 14 : 18) / geometry.contiguous_bytes(tile, side), 1.3);
  work.memory_bytes += useful * (1 + scatter + narrowness);
  work.wavefronts += accesses * std::max(lines, static_cast<double>(width * bytes * kWarp) / kLine);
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
  const int64_t by_shared = target.processor_shared_bytes / (work.shared_bytes + kReservedSharedBytes);
  const int64_t most_threads = std::min<int64_t>(warps * kWarp, target.processor_threads);
  return static_cast<int>(
      std::clamp<int64_t>(std::min(most_threads / work.threads, by_shared), 1, kMostResidentBlocks));
}

int64_t shared_budget(int resident, const Target& target) {
  if (resident == 1) return target.block_shared_bytes;
  return std::min(target.processor_shared_bytes / resident - kReservedSharedBytes,
                  target.block_shared_bytes) /
         kLine * kLine;
}

double kernel_cycles(const Work& work, double blocks, const Target& target) {
  const int warps = static_cast<int>(round_up(work.threads / kWarp, 4));
  const int available = std::min(target.processor_registers / (warps * kWarp) / 8 * 8, kMostRegisters);
  const double spilling = 1 + 4.0 * std::max(work.registers - available, 0) / available;

  const double turns = std::ceil(blocks / target.processors);
  const double together = std::min<double>(resident_blocks(work, target), turns);
  const double memory = work.memory_bytes / kBytesPerCycle;
  const double compute =
      soft_max({work.instructions / kIssuesPerCycle, work.wavefronts / kWavefrontsPerCycle}) * spilling;
  // A block waits for its loads, computes, and stores; only its neighbours can use what it leaves idle.
  const double one_warp = 2 * work.instructions * kWarp / work.threads;
  const double alone =
      kLatencyCycles + work.waits + memory * (work.prefetched ? 0.25 : 0.5) + std::max(compute, one_warp);
  return turns * soft_max({memory, compute, alone / std::pow(together, 0.85)});
}

}  // namespace heddle
