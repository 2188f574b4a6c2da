#include "generator/cost/cost.hpp"

#include <algorithm>

namespace heddle {
namespace {

constexpr int kReservedSharedBytes = 1024;
/// Each of the four schedulers has a quarter of the registers, and gives a thread so many at a time.
constexpr int kRegisterStep = 8;

int resident_with(int thread_registers, const Work& work, const Target& target) {
  const int64_t registers = round_up(std::min(thread_registers, kMostRegisters), kRegisterStep);
  const int64_t warps = target.processor_registers / 4 / (registers * kWarp) * 4;
  const int64_t by_shared = target.processor_shared_bytes / (work.shared_bytes + kReservedSharedBytes);
  // The GPUs that hold 2048 threads hold 32 blocks, and the others at least 16.
  const int most_blocks = target.processor_threads >= 2048 ? 32 : 16;
  const int64_t most_threads = std::min<int64_t>(warps * kWarp, target.processor_threads);
  return static_cast<int>(
      std::clamp<int64_t>(std::min(most_threads / work.threads, by_shared), 1, most_blocks));
}

int available_registers(int threads, int resident, const Target& target) {
  const int warps = static_cast<int>(round_up(threads / kWarp * resident, 4));
  return std::min(target.processor_registers / (warps * kWarp) / kRegisterStep * kRegisterStep,
                  kMostRegisters);
}

}  // namespace

void add_shared_access(Work& work, double slots, int element_bytes, int64_t width) {
  const double accesses = slots / static_cast<double>(width) * work.threads / kWarp;
  work.instructions += accesses;
  work.wavefronts +=
      accesses * std::max(static_cast<double>(width * element_bytes * kWarp) / kLineBytes, 1.0);
}

int resident_blocks(const Work& work, const Target& target) {
  return resident_with(work.registers, work, target);
}

int64_t shared_budget(int resident, const Target& target) {
  const int share = resident == 1 ? target.block_shared_bytes
                                  : target.processor_shared_bytes / resident - kReservedSharedBytes;
  return std::min(share, target.block_shared_bytes) / kLineBytes * kLineBytes;
}

KernelFeatures kernel_features(Work work, const Geometry& geometry, const TileSchedule& schedule,
                               const Target& target) {
  const Tiling& tiling = schedule.tiling;
  const int resident = resident_blocks(work, target);
  const double blocks = geometry.tile_count(tiling.tile, tiling.margin) * schedule.team.blocks;
  KernelFeatures features{.has_transforms = geometry.kernel().has_transforms(),
                          .cluster_blocks = schedule.team.blocks,
                          .turns = std::max(blocks / target.processors, 1.0),
                          .resident = resident,
                          .available_registers = available_registers(work.threads, resident, target),
                          .fill = geometry.fill(tiling.tile, tiling.margin)};
  if (!geometry.kernel().looped.empty()) {
    // Teams that loop are few, and the multiprocessor that has the most of them sets the time.
    const double teams = std::ceil(geometry.team_count(tiling) / target.processors);
    features.turns = teams * geometry.turns(tiling);
    features.resident = static_cast<int>(std::min<double>(features.resident, teams));
  }
  features.work = std::move(work);
  follow_grid(features, geometry, tiling);
  return features;
}

std::optional<KernelFeatures> tightened(KernelFeatures features, const Target& target) {
  const Work& work = features.work;
  const int fewer = available_registers(work.threads, features.resident + 1, target);
  if (fewer < work.registers - work.spare_registers) return std::nullopt;
  const int resident = resident_with(fewer, work, target);
  if (work.spare_registers == 0 || resident <= features.resident) return std::nullopt;
  features.resident = resident;
  features.available_registers = fewer;
  return features;
}

void follow_grid(KernelFeatures& features, const Geometry& geometry, const Tiling& tiling) {
  std::vector<Transfers>& transfers = features.work.transfers;
  for (PortId port = 0; port < transfers.size(); ++port)
    transfers[port].tiles_apart = geometry.tiles_apart(tiling, port);
}

}  // namespace heddle
