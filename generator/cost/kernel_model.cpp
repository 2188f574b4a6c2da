#include "generator/cost/kernel_model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "generator/support/integer.hpp"

namespace heddle {
namespace {

/// The largest of some times, plus a little for the others, since they never overlap perfectly.
double soft_max(std::initializer_list<double> times, double sharpness) {
  const double largest = std::max(times);
  double sum = 0;
  for (const double time : times) sum += std::pow(time / largest, sharpness);
  return largest * std::pow(sum, 1 / sharpness);
}

class KernelModel {
 public:
  KernelModel(const KernelFeatures& kernel, const KernelWeights& weights)
      : kernel_(kernel),
        work_(kernel.work),
        weights_(weights),
        kind_(kernel.has_transforms ? weights.transform : weights.remap),
        instructions_(work_.instructions * (kernel.by_shuffles ? weights.shuffles : 1)),
        together_(std::min<double>(kernel.resident, std::ceil(kernel.turns))) {}

  [[nodiscard]] double cycles() const {
    const double slowdown = register_slowdown() * warp_slowdown();
    const double memory =
        memory_cycles() * (1 + (kernel_.has_several_cascades ? weights_.late_loads * spared_share() : 0));
    const double issue = instructions_ / weights_.issues_per_cycle * slowdown;
    const double compute = compute_cycles() * slowdown;
    // A block waits for its loads, computes, and stores; only its neighbours can use what it leaves idle.
    const double one_warp = kind_.warp_instruction * instructions_ * kWarp / work_.threads;
    const double waits =
        weights_.latency + weights_.barrier * work_.barriers + weights_.delivery * work_.deliveries;
    const double alone = waits + memory * (work_.prefetched ? weights_.prefetched_wait : kind_.memory_wait) +
                         std::max(compute, one_warp);
    const double turn =
        soft_max({memory, compute, issue, alone / std::pow(together_, kind_.overlap_power)}, kind_.sharpness);
    // Among equals, the block that is done soonest serves a small launch best.
    constexpr double kUsualBlockCycles = 10000;
    const bool has_complex_rows = kernel_.lone_rows.applies && !kernel_.lone_rows.is_real;
    const double haste =
        std::pow(alone / kUsualBlockCycles,
                 weights_.haste_power + (has_complex_rows ? weights_.lone_rows.haste_power : 0));
    // The warp that asks holds up its block, while many resident blocks keep memory busy without that.
    const double asking =
        work_.prefetched ? 1 + weights_.prefetch_stall * together_ * std::min(issue / memory, 2.0) : 1;
    return (kernel_.turns * turn * cluster_slowdown(one_warp) * haste + weights_.tail * alone) * asking;
  }

  /// Of two remaps that memory holds to the same time, the one with less to do is the safer.
  [[nodiscard]] double remap_caution() const {
    return 1 +
           weights_.remap_caution * (work_.wavefronts + work_.lines()) * kLineBytes / work_.loaded_bytes();
  }

  /// Such blocks are too few for a small launch. With nothing else to run, every load that comes late also
  /// stalls a large share of one.
  [[nodiscard]] double lone_block_handicap() const {
    constexpr int kEnoughThreads = 16 * kWarp;
    if (kernel_.resident > 1 || kernel_.cluster_blocks > 1) return 1;
    return weights_.lone_block *
           (!work_.prefetched && work_.threads < kEnoughThreads ? weights_.few_lone_warps : 1);
  }

  [[nodiscard]] double lone_row_handicap() const {
    constexpr int kManyResident = 8;
    const LoneRowFeatures& rows = kernel_.lone_rows;
    const LoneRowWeights& weights = weights_.lone_rows;
    if (!rows.applies) return 1;
    double factor = std::pow(rows.first_rounds, weights.rounds_power);
    if (kernel_.resident == 1 || kernel_.resident > kManyResident)
      factor *= std::pow(rows.first_butterflies, weights.butterflies_power);
    if (rows.stores_mirrored_bins) factor *= weights.mirrored_store;
    if (kernel_.resident > 1)
      factor *= 1 + weights.registers * std::max(work_.registers - weights.free_registers, 0.0) / 64;
    factor *= std::pow(work_.threads / 128.0, weights.threads_power);
    // A real transform has half the bytes to hide its exchanges behind.
    if (rows.is_real) {
      const double wavefronts = work_.wavefronts * kLineBytes / work_.loaded_bytes();
      factor *= 1 + weights.real_wavefront * std::max(wavefronts - weights.hidden_wavefronts, 0.0);
    }
    return factor * std::pow(thread_instructions() / 1000, weights.code_power);
  }

 private:
  [[nodiscard]] double thread_instructions() const { return instructions_ * kWarp / work_.threads; }

  /// The registers that a thread would like and does not get, over those that it gets.
  [[nodiscard]] double lacking_share() const {
    return std::max(static_cast<double>(work_.registers) / kernel_.available_registers - 1, 0.0);
  }

  /// The part of them that it can do without.
  [[nodiscard]] double spared_share() const {
    return std::min(lacking_share(),
                    static_cast<double>(work_.spare_registers) / kernel_.available_registers);
  }

  [[nodiscard]] double register_slowdown() const {
    return 1 + weights_.sparing * spared_share() + weights_.spilling * (lacking_share() - spared_share());
  }

  /// Butterflies keep a scheduler busy only if it has several warps.
  [[nodiscard]] double warp_slowdown() const {
    if (!kernel_.has_transforms) return 1;
    constexpr double kSchedulers = 4;
    const double warps = together_ * static_cast<double>(ceil_div(work_.threads, kWarp));
    return (1 + weights_.few_warps / std::pow(warps, weights_.few_warps_power)) *
           std::pow(std::ceil(warps / kSchedulers) * kSchedulers / warps, weights_.uneven_warps_power);
  }

  /// Rows that lie pages apart gain nothing from each other, and cost as if they were shorter.
  [[nodiscard]] double row_bytes(const Transfers& moved) const {
    if (!moved.far_rows) return moved.row_bytes;
    return moved.row_bytes * (moved.row_bytes > kSectorBytes ? kind_.far_row : weights_.far_sector);
  }

  /// What a port's bytes cost over the same bytes in one aligned stream.
  [[nodiscard]] double stream_factor(const Transfers& moved) const {
    // However small its pieces, a load wastes no more than the other sectors of each line.
    constexpr double kMostLoadWaste = 3;
    constexpr double kMostStoreFragments = 12;
    const StreamWeights& weights = moved.is_store ? kind_.store : kind_.load;
    // A request that takes only parts of its lines keeps L2 as busy as one that takes them whole.
    const double fragments = std::clamp(moved.lines * kLineBytes / moved.bytes - 1, 0.0,
                                        moved.is_store ? kMostStoreFragments : kMostLoadWaste);
    const double overfetch = moved.is_store ? moved.overfetch : std::min(moved.overfetch, kMostLoadWaste);
    const double offset = moved.is_store ? moved.ragged : moved.alignment < kLineBytes ? 1 : 0;
    const double between = moved.alignment < 2 * kSectorBytes ? moved.tiles_apart * moved.bytes : 0;
    const double each_row = weights.row_bytes + weights.offset_row_bytes * offset +
                            weights.forgotten_row_bytes * between / (between + weights_.forgetting_bytes);
    return 1 + weights.fragments * fragments + weights.overfetch * overfetch + each_row / row_bytes(moved);
  }

  [[nodiscard]] double memory_cycles() const {
    double bytes = kind_.cached * work_.table_bytes + weights_.remote_byte * work_.remote_bytes;
    for (const Transfers& moved : work_.transfers) {
      bytes += moved.bytes * stream_factor(moved) * (1 - moved.cached * (1 - kind_.cached));
      if (!moved.is_store) continue;
      // L2 writes back best what lies together.
      const double rows_joined = std::max(weights_.tiles_under_way / moved.tiles_apart, 1.0);
      const double wave_bytes = std::min(moved.wave_bytes, row_bytes(moved) * rows_joined);
      bytes += moved.bytes * kind_.wave_bytes / std::max(wave_bytes, weights_.least_wave_bytes);
    }
    const double crowding =
        1 + kind_.crowding * std::log2(work_.loaded_bytes() * together_ / weights_.uncrowded_bytes + 1);
    return bytes * crowding / kind_.bytes_per_cycle * kernel_.fill;
  }

  /// These are the cycles of L1 and shared memory, and of the arithmetic that they do not hide.
  [[nodiscard]] double compute_cycles() const {
    const double issue =
        weights_.instruction * instructions_ * (1 + thread_instructions() / kind_.cached_instructions);
    const bool convolves = kernel_.has_several_cascades && kernel_.has_one_axis;
    const double convoy =
        1 + (kind_.convoy + (convolves ? weights_.convolution_convoy : 0)) * std::log2(work_.threads / kWarp);
    return (issue + kind_.wavefront * work_.wavefronts + weights_.line * work_.lines()) * convoy;
  }

  [[nodiscard]] double cluster_slowdown(double one_warp) const {
    const int blocks = kernel_.cluster_blocks;
    if (blocks == 1) return 1;
    // A cluster starts only when there is room for all of it, and waits for its slowest warp.
    const double gaps = weights_.cluster + weights_.cluster_block * (blocks - 1) / std::sqrt(together_) +
                        std::max(one_warp - weights_.cluster_warp_cycles, 0.0) / weights_.cluster_wait_cycles;
    return gaps * (std::has_single_bit(static_cast<unsigned>(blocks)) ? 1 : weights_.odd_cluster);
  }

  const KernelFeatures& kernel_;
  const Work& work_;
  const KernelWeights& weights_;
  const KindWeights& kind_;
  double instructions_;
  double together_;  ///< So many blocks share a multiprocessor.
};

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

double cost_of(const KernelFeatures& kernel, const Weights& weights) {
  const KernelModel model(kernel, weights.kernel);
  if (!kernel.has_transforms) return model.cycles() * model.remap_caution();
  return model.cycles() * model.lone_row_handicap() * model.lone_block_handicap() *
         (kernel.has_twiddle_table ? weights.kernel.twiddle_table : 1) *
         (kernel.work.prefetched_in_bands ? weights.kernel.bands : 1);
}

}  // namespace heddle
