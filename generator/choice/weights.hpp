// The fitted numbers of the cost models. Their values and meanings are data, in weights/default.json, and an
// architecture may have values of its own in a file such as weights/sm_86.json. See docs/cost_model.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle {

/// Declares weights, and lets the loader find them by name.
#define HEDDLE_WEIGHTS(...)                                                         \
  double __VA_ARGS__;                                                               \
  static constexpr std::string_view kNames = #__VA_ARGS__;                          \
  std::vector<double*> members() {                                                  \
    return [](auto&... all) { return std::vector<double*>{&all...}; }(__VA_ARGS__); \
  }

struct TripWeights {
  HEDDLE_WEIGHTS(block, block_fullness, prefetched_fullness, block_power, cluster, cluster_block,
                 cluster_fullness, cluster_power, scattered, narrow_bytes, narrow_power, straddling_bytes,
                 cluster_narrowness, transposing_narrowness, turn_narrowness, waste_power, split,
                 spare_branch, small_turn, large_turn, large_turn_share, unmixed, crowded_fullness,
                 reducing_split, real_bytes, real_plane_bytes, double_bytes, alone, alone_share, alone_power,
                 pass, hidden_passes, turn_bit, hidden_bits, odd_cluster, real_alone, cluster_mebibyte,
                 relayed, relayed_fullness, relayed_power, relayed_pass, relayed_narrowness, workspace)
};

struct PrimeWeights {
  HEDDLE_WEIGHTS(exchange, odd_radices, large_radix, real, rader, product, chirp, fullness, overflow, digit,
                 trip)
};

struct RadixWeights {
  HEDDLE_WEIGHTS(pass, addresses, twiddle, imbalance, spare_branch, aligned_row, ragged_row, worst_row,
                 loaded_row)
};

struct RelayWeights {
  HEDDLE_WEIGHTS(share, memory, tile, tile_power, resident, resident_power, lag, lag_power, longest_ring,
                 overlap_power, most_resident, cached_instructions, code_power)
};

/// They say what a port's bytes cost over the same bytes in one aligned stream.
struct StreamWeights {
  HEDDLE_WEIGHTS(row_bytes, offset_row_bytes, fragments, overfetch, forgotten_row_bytes)
};

/// They differ between kernels with transforms and those without.
struct KindWeights {
  HEDDLE_WEIGHTS(bytes_per_cycle, wave_bytes, cached, crowding, far_row, cached_instructions, wavefront,
                 convoy, warp_instruction, memory_wait, overlap_power, sharpness)
  StreamWeights load;
  StreamWeights store;
};

struct LoneRowWeights {
  HEDDLE_WEIGHTS(rounds_power, butterflies_power, mirrored_store, registers, free_registers, threads_power,
                 real_wavefront, hidden_wavefronts, code_power, haste_power)
};

struct KernelWeights {
  HEDDLE_WEIGHTS(remote_byte, far_sector, forgetting_bytes, tiles_under_way, least_wave_bytes,
                 uncrowded_bytes, instruction, line, issues_per_cycle, convolution_convoy, shuffles, sparing,
                 late_loads, spilling, latency, barrier, delivery, prefetched_wait, cluster, cluster_block,
                 cluster_warp_cycles, cluster_wait_cycles, odd_cluster, few_warps, few_warps_power,
                 uneven_warps_power, lone_block, few_lone_warps, twiddle_table, prefetch_stall, bands, tail,
                 haste_power, remap_caution)
  /// A remap does little but move data, so it feels every flaw in that more sharply than a transform does.
  KindWeights remap;
  KindWeights transform;
  LoneRowWeights lone_rows;
};

struct StoringWeights {
  HEDDLE_WEIGHTS(instruction, cached_byte, load_instructions, hidden_instructions, launch)
};

#undef HEDDLE_WEIGHTS

struct Weights {
  TripWeights trips;
  PrimeWeights primes;
  RadixWeights radices;
  RelayWeights relay;
  KernelWeights kernel;
  StoringWeights storing;
};

struct NamedWeight {
  std::string name;  ///< It starts with its model, as in `trips.split`.
  double* value;
};

std::vector<NamedWeight> named_weights(Weights& weights);

/// The weights of the architecture's own file, or else the default ones.
const Weights& shipped_weights(int arch);

/// Reads the text of a weights file. A weight that it leaves out has its default value. Throws
/// `invalid_argument`.
Weights parse_weights(std::string_view text);

/// The text of a weights file, which says that they were fitted on `device`.
std::string print_weights(Weights weights, const std::string& device);

/// Differs whenever any weight does.
std::string key_of(Weights weights);

/// The text of a file of weights/, embedded at build time. It is empty if there is no such file.
std::string_view embedded_weights(std::string_view file);

}  // namespace heddle
