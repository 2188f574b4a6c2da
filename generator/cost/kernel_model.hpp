// From a block's work to a kernel's time, in cycles.
#pragma once

#include <cstdint>
#include <vector>

#include "generator/choice/weights.hpp"
#include "generator/support/hardware.hpp"

namespace heddle {

/// A block's loads or stores through one port.
struct Transfers {
  bool is_store = false;
  double cached = 0;  ///< The share that other blocks have asked for too, or that is only padding.
  double bytes = 0;
  double overfetch = 0;    ///< The sectors that its requests touch beyond those bytes, over them.
  double lines = 0;        ///< That its requests touch.
  double row_bytes = 0;    ///< Contiguous in the team's tile...
  double wave_bytes = 0;   ///< ...and in all the tiles that are under way together.
  int64_t alignment = 0;   ///< Of the rows, up to a line.
  double ragged = 0;       ///< The share of the rows that end within a sector.
  bool far_rows = false;   ///< The rows are many, and lie pages apart.
  double tiles_apart = 1;  ///< So many tiles of the grid lie between one and the next along its rows.
};

/// Of one block.
struct Work {
  int threads = kWarp;
  int registers = 32;       ///< That a thread would like...
  int spare_registers = 0;  ///< ...of which it can do without so many, and not spill.
  int64_t shared_bytes = 0;
  std::vector<Transfers> transfers = {};  ///< For each port that steers.
  double table_bytes = 0;                 ///< From L2.
  double remote_bytes = 0;                ///< To other blocks of the cluster.
  double instructions = 0;                ///< Of whole warps, in issue slots.
  double wavefronts = 0;                  ///< Of shared memory, or of L1 for tables.
  int barriers = 0;
  int deliveries = 0;  ///< Exchanges across the cluster.
  bool prefetched = false;
  bool prefetched_in_bands = false;

  /// Through all ports.
  [[nodiscard]] double lines() const;
  [[nodiscard]] double loaded_bytes() const;
};

/// Lone transforms of contiguous rows mostly reach memory speed, and what then tells their schedules apart
/// does not show in the count of work.
struct LoneRowFeatures {
  bool applies = false;
  double first_rounds = 1;  ///< The first pass takes so many.
  /// A thread takes so many neighbouring butterflies of a complex first pass.
  double first_butterflies = 1;
  bool stores_mirrored_bins = false;
  bool is_real = false;
};

struct KernelFeatures {
  static constexpr std::string_view kModel = "kernel";

  Work work;
  bool has_transforms = false;
  bool has_twiddle_table = false;
  bool has_several_cascades = false;
  bool has_one_axis = false;  ///< That is transformed.
  bool by_shuffles = false;
  int cluster_blocks = 1;
  double turns = 1;             ///< A multiprocessor runs so many blocks in all.
  int resident = 1;             ///< It has room for so many at once.
  int available_registers = 0;  ///< A thread can then have no more.
  double fill = 1;              ///< This share of all tiles' places lies inside the array.
  LoneRowFeatures lone_rows;
};

double cost_of(const KernelFeatures& kernel, const Weights& weights);

}  // namespace heddle
