#include "runtime/gpu/pool.hpp"

#include <fmt/core.h>

#include <map>

#include "heddle/error.hpp"

namespace heddle::runtime {

std::shared_ptr<Pool> Pool::of(const std::shared_ptr<Device>& device) {
  static std::mutex mutex;
  static auto& pools = *new std::map<unsigned long long, std::weak_ptr<Pool>>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Pool> pool = pools[device->id()].lock();
  if (!pool) pools[device->id()] = pool = std::make_shared<Pool>(device);
  return pool;
}

Pool::Pool(std::shared_ptr<Device> device) : device_(std::move(device)) {
  if (device_->attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) == 0) return;
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device_->handle();
  check(driver().cuMemPoolCreate(&pool_, &properties), "making a memory pool");
  cuuint64_t keep = UINT64_MAX;
  driver().cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep);
}

Pool::~Pool() {
  if (pool_ != nullptr) device_->release([pool = pool_](const Driver& cuda) { cuda.cuMemPoolDestroy(pool); });
}

void* Pool::allocate(size_t bytes, CUstream stream) const {
  if (pool_ == nullptr) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("this GPU has no memory pools, so pass a workspace of {} bytes", bytes));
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
