// The cycles that several kernels take, as a relay or apart.
#pragma once

#include <vector>

#include "generator/choice/weights.hpp"

namespace heddle {

struct RelayFeatures {
  static constexpr std::string_view kModel = "relay";

  double cycles_apart = 0;         ///< The kernel model gives these to the same schedules, run apart.
  std::vector<double> tile_bytes;  ///< Each kernel has an entry. With none, the kernels do run apart.
  double resident = 0;             ///< A multiprocessor holds so many blocks.
  double processor_shared_bytes = 0;
  double processors = 0;
  double lag_tiles = 0;     ///< So many tiles start between two kernels of one entry.
  double instructions = 0;  ///< Of one thread, in all the kernels.
  bool has_longest_ring = false;
};

double cost_of(const RelayFeatures& relay, const Weights& weights);

}  // namespace heddle
