// The stream-ordered pool from which a launch takes its workspace when the caller passes none.
#pragma once

#include <memory>

#include "runtime/gpu/device.hpp"

namespace heddle::runtime {

/// A plan's hold on its device's one pool. That keeps what is freed for the next launch, until the last hold
/// goes or the driver needs the memory. The GPU's default pool would give it back at each synchronisation.
/// The context must be current.
class Pool {
 public:
  explicit Pool(std::shared_ptr<Device> device);
  /// The last hold empties the pool, but does not destroy it, since launches may still be queued that use it.
  /// Their memory goes back at the first synchronisation after them.
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// Neither blocks, and both can be captured in a graph. Throws `out_of_memory`.
  [[nodiscard]] void* allocate(size_t bytes, CUstream stream) const;
  static void free(void* memory, CUstream stream) noexcept;

 private:
  std::shared_ptr<Device> device_;
  CUmemoryPool pool_ = nullptr;  ///< Null if the GPU has no pools.
};

}  // namespace heddle::runtime
