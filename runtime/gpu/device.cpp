#include "runtime/gpu/device.hpp"

#include <fmt/core.h>

#include <array>
#include <map>

#include "cache/finally.hpp"
#include "generator/support/check.hpp"

namespace heddle::runtime {
namespace {

/// Asked before anything that needs a context, since compute-sanitizer reports each call that fails.
bool has_context() {
  CUcontext context = nullptr;
  return driver().cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != nullptr;
}

/// Fails if no context is current, or if the current one has been destroyed or reset.
bool get_current_id(unsigned long long& id) {
  return has_context() && driver().cuCtxGetId(nullptr, &id) == CUDA_SUCCESS;
}

/// A driver that lacks the function has no green contexts.
bool in_green_context() {
  CUgreenCtx green = nullptr;
  return has_context() && driver().cuStreamGetGreenCtx(nullptr, &green) == CUDA_SUCCESS && green != nullptr;
}

bool is_default(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/// Retaining is also what restarts a primary context after a reset.
CUcontext retain_primary(int ordinal) {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "counting GPUs");
  if (ordinal < 0 || ordinal >= count) {
    refuse(fmt::format("there is no GPU {}: CUDA finds {}", ordinal, count));
  }
  CUdevice handle = 0;
  CUcontext context = nullptr;
  check(driver().cuDeviceGet(&handle, ordinal), "opening a GPU");
  check(driver().cuDevicePrimaryCtxRetain(&context, handle), "starting a GPU's primary context");
  return context;
}

/// Retains the context if it is primary, and never starts one. Heddle does not let go of it again, so that no
/// buffer of the caller's depends on how long a plan lives.
bool retain_if_primary(CUcontext context, CUdevice handle) {
  unsigned flags = 0;
  int active = 0;
  CUcontext primary = nullptr;
  check(driver().cuDevicePrimaryCtxGetState(handle, &flags, &active), "asking for the primary context");
  if (active == 0) return false;
  check(driver().cuDevicePrimaryCtxRetain(&primary, handle), "retaining the primary context");
  if (primary != context) driver().cuDevicePrimaryCtxRelease(handle);
  return primary == context;
}

void pop_context() {
  CUcontext popped = nullptr;
  driver().cuCtxPopCurrent(&popped);
}

}  // namespace

std::shared_ptr<Device> Device::of_current_context() {
  struct Registry {
    std::mutex mutex;
    std::map<unsigned long long, std::shared_ptr<Device>> devices;
  };
  static auto* const registry = new Registry;  // Never destroyed: plans may be made and dropped during exit.

  CUcontext context = nullptr;
  unsigned long long id = 0;
  check(driver().cuCtxGetCurrent(&context), "asking for the current context");
  check(driver().cuCtxGetId(context, &id), "identifying the current context");
  const std::lock_guard lock(registry->mutex);
  std::shared_ptr<Device>& device = registry->devices[id];
  if (!device) device = std::make_shared<Device>(context, id);
  device->release_deferred();
  return device;
}

std::shared_ptr<Device> Device::current() {
  if (unsigned long long id = 0; !get_current_id(id)) {
    // A primary context that was reset stays current, and still knows its GPU.
    CUdevice ordinal = 0;
    if (!has_context() || driver().cuCtxGetDevice(&ordinal) != CUDA_SUCCESS) ordinal = 0;
    check(driver().cuCtxSetCurrent(retain_primary(ordinal)), "making the primary context current");
  }
  std::shared_ptr<Device> device = of_current_context();
  return !device->primary_ && in_green_context() ? primary(device->handle_) : device;
}

std::shared_ptr<Device> Device::primary(int ordinal) {
  check(driver().cuCtxPushCurrent(retain_primary(ordinal)), "making the primary context current");
  const Finally pop(pop_context);
  std::shared_ptr<Device> device = of_current_context();
  driver().cuDevicePrimaryCtxRelease(device->handle_);  // The device holds a reference of its own.
  return device;
}

Device::Device(CUcontext context, unsigned long long id) : context_(context), id_(id) {
  check(driver().cuCtxGetDevice(&handle_), "asking for the context's GPU");
  arch_ = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
          attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (const int oldest = Target::portable().arch; arch_ < oldest) {
    throw Error(ErrorKind::no_gpu,
                fmt::format("no GPU: {} is sm_{}, and Heddle needs sm_{} or later", name(), arch_, oldest));
  }
  primary_ = retain_if_primary(context, handle_);
}

std::string Device::name() const {
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size() - 1, handle_), "asking for the GPU's name");
  return name.data();
}

int Device::attribute(CUdevice_attribute which) const {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, handle_), "asking about the GPU");
  return value;
}

bool Device::owns(CUstream stream) const {
  CUcontext context = nullptr;
  check(driver().cuStreamGetCtx(stream, &context), "asking for a stream's context");
  return context == context_;
}

bool Device::is_current() const {
  unsigned long long id = 0;
  return get_current_id(id) && id == id_;
}

bool Device::has_current_green_context() const {
  CUdevice current = 0;
  unsigned long long id = 0;  // It differs after a reset, and the green context is then another device's.
  return primary_ && in_green_context() && driver().cuCtxGetDevice(&current) == CUDA_SUCCESS &&
         current == handle_ && driver().cuCtxGetId(context_, &id) == CUDA_SUCCESS && id == id_;
}

Device::Scope::Scope(const Device& device) {
  if (!device.is_current()) enter(device);
}

Device::Scope::Scope(const Device& device, CUstream stream) {
  if (!device.is_current() && !(is_default(stream) && device.has_current_green_context())) enter(device);
}

void Device::Scope::enter(const Device& device) {
  if (!device.primary_) {
    throw Error(ErrorKind::driver, "the CUDA context that this was made in is not current, or was destroyed");
  }
  if (driver().cuCtxPushCurrent(device.context_) == CUDA_SUCCESS) {
    pushed_ = device.is_current();
    if (pushed_) return;
    pop_context();
  }
  throw Error(ErrorKind::driver, "the CUDA context that this was made in has been reset; make it again");
}

Device::Scope::~Scope() {
  if (pushed_) pop_context();
}

void Device::release(const std::function<void(const Driver&)>& free) noexcept {
  try {
    const Scope scope(*this);
    const RelaxedCapture relaxed;
    free(driver());
  } catch (const Error&) {
    const std::lock_guard lock(mutex_);
    if (!primary_) deferred_.push_back(free);
  }
}

void Device::release_deferred() {
  std::vector<std::function<void(const Driver&)>> deferred;
  {
    const std::lock_guard lock(mutex_);
    deferred.swap(deferred_);
  }
  for (const auto& free : deferred) release(free);
}

DeviceBuffer::DeviceBuffer(size_t bytes, std::shared_ptr<Device> device)
    : device_(std::move(device)), bytes_(bytes) {
  const Device::Scope scope(*device_);
  CUdeviceptr address = 0;
  if (const CUresult result = driver().cuMemAlloc(&address, std::max<size_t>(bytes, 1))) {
    throw_driver_error(result, fmt::format("allocating {} bytes on the GPU", bytes).c_str());
  }
  memory_.reset(pointer_to(address), [owner = device_, address](void*) {
    owner->release([address](const Driver& cuda) { cuda.cuMemFree(address); });
  });
}

void DeviceBuffer::upload(const void* from, size_t bytes, size_t offset, CUstream stream) const {
  ensure(offset + bytes <= bytes_, "an upload fits its buffer");
  if (bytes == 0) return;
  const Device::Scope scope(*device_);
  check(driver().cuMemcpyHtoDAsync(address_of(data() + offset), from, bytes, stream), "copying to the GPU");
  check(driver().cuStreamSynchronize(stream), "copying to the GPU");
}

void DeviceBuffer::download(void* to, size_t bytes, size_t offset, CUstream stream) const {
  ensure(offset + bytes <= bytes_, "a download fits its buffer");
  if (bytes == 0) return;
  const Device::Scope scope(*device_);
  check(driver().cuMemcpyDtoHAsync(to, address_of(data() + offset), bytes, stream), "copying from the GPU");
  check(driver().cuStreamSynchronize(stream), "copying from the GPU");
}

void DeviceBuffer::fill(unsigned char byte, CUstream stream) const {
  if (bytes_ == 0) return;
  const Device::Scope scope(*device_);
  check(driver().cuMemsetD8Async(address_of(data()), byte, bytes_, stream), "filling GPU memory");
  check(driver().cuStreamSynchronize(stream), "filling GPU memory");
}

DeviceStream::DeviceStream(const std::shared_ptr<Device>& device) {
  const Device::Scope scope(*device);
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "making a stream");
  stream_.reset(stream, [device](CUstream made) {
    device->release([made](const Driver& cuda) { cuda.cuStreamDestroy(made); });
  });
}

void DeviceStream::synchronize() const { check(driver().cuStreamSynchronize(get()), "waiting for a stream"); }

}  // namespace heddle::runtime
