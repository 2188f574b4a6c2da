#include "runtime/gpu/pool.hpp"

#include <fmt/core.h>

#include <map>

#include "generator/support/check.hpp"
#include "heddle/error.hpp"

namespace heddle::runtime {
namespace {

struct Pools {
  struct Held {
    CUmemoryPool pool = nullptr;
    int holds = 0;
  };

  std::mutex mutex;
  std::map<unsigned long long, Held> of_device;
};

Pools& pools() {
  static auto* const all = new Pools;  // Never destroyed: plans may be dropped during exit.
  return *all;
}

CUmemoryPool create_pool(const Device& device) {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device.handle();
  CUmemoryPool pool = nullptr;
  check(driver().cuMemPoolCreate(&pool, &properties), "making a memory pool");
  return pool;
}

/// Says how many unused bytes outlast a synchronisation.
void keep_up_to(CUmemoryPool pool, cuuint64_t bytes) {
  driver().cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &bytes);
}

}  // namespace

Pool::Pool(std::shared_ptr<Device> device) : device_(std::move(device)) {
  if (device_->attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) == 0) return;
  const std::lock_guard lock(pools().mutex);
  Pools::Held& held = pools().of_device[device_->id()];
  if (held.pool == nullptr) held.pool = create_pool(*device_);
  pool_ = held.pool;
  if (held.holds++ == 0) keep_up_to(pool_, UINT64_MAX);
}

Pool::~Pool() {
  if (pool_ == nullptr) return;
  device_->release([id = device_->id()](const Driver& cuda) {
    const std::lock_guard lock(pools().mutex);
    Pools::Held& held = pools().of_device[id];
    if (--held.holds > 0) return;
    keep_up_to(held.pool, 0);
    cuda.cuMemPoolTrimTo(held.pool, 0);
  });
}

void* Pool::allocate(size_t bytes, CUstream stream) const {
  if (pool_ == nullptr) {
    refuse(fmt::format("this GPU has no memory pools, so pass a workspace of {} bytes", bytes));
  }
  const RelaxedCapture relaxed;  // Or the capture of another stream would forbid it.
  CUdeviceptr address = 0;
  const CUresult result = driver().cuMemAllocFromPoolAsync(&address, bytes, pool_, stream);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    throw Error(ErrorKind::out_of_memory,
                fmt::format("a workspace of {} bytes does not fit on the GPU", bytes));
  }
  check(result, "taking a workspace from the pool");
  return pointer_to(address);
}

void Pool::free(void* memory, CUstream stream) noexcept {
  const RelaxedCapture relaxed;
  driver().cuMemFreeAsync(address_of(memory), stream);
}

}  // namespace heddle::runtime
