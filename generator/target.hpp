#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "generator/support/dtype.hpp"
#include "generator/support/size.hpp"

namespace heddle {

struct Weights;  // See choice/weights.hpp.

/// Where there is no GPU, and none is named.
inline constexpr int kDefaultArch = 90;

/// What the generator may assume about a GPU. It follows from the architecture alone, so that a plan made
/// offline is the plan that the device would get.
struct Target {
  int arch = kDefaultArch;         ///< 10 * major + minor
  int block_shared_bytes = 0;      ///< The most that one block may opt in to.
  int processor_shared_bytes = 0;  ///< Per multiprocessor, like the next two.
  int processor_threads = 0;
  int processor_registers = 65536;
  int processors = 0;      ///< Of a large card of this architecture; it only steers heuristics.
  int cluster_blocks = 1;  ///< The largest cluster.
  int few_blocks = 0;      ///< Clusters with no more blocks in all leave the GPU too idle.
  bool bulk_prefetch = false;
  bool early_starts = false;  ///< A kernel can start while the one before it in the stream is ending.
  int cache_bytes = 0;        ///< Of L2 on a large card; 0 if it is too small to keep an intermediate in.
  /// These weights, which must outlive the target, take the place of those shipped for the architecture.
  const Weights* trial_weights = nullptr;

  /// An architecture that this release does not know gets the limits of `portable`.
  static Target for_arch(int arch);
  /// Limits that every supported GPU meets: no clusters, 48 KiB of shared memory.
  static Target portable(int arch = 75);
  /// From `sm_90`. Throws `invalid_argument`.
  static Target parse(std::string_view name);

  [[nodiscard]] Target without_clusters() const;
  /// The cost model ranks by these.
  [[nodiscard]] const Weights& weights() const;
  /// The bytes of a tile that can cross shared memory at once, whatever padding it needs.
  [[nodiscard]] std::int64_t exchange_bytes() const { return block_shared_bytes * 3 / 4; }
  /// The bytes of complex data that one block can transform.
  [[nodiscard]] std::int64_t block_capacity() const;
  /// Whether a tile of these extents is within that.
  [[nodiscard]] bool fits_block(const Shape& extents, DType dtype) const;

  /// Differs whenever any field does.
  [[nodiscard]] std::string key() const;
};

}  // namespace heddle
