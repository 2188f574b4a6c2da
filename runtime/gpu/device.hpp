// A CUDA context, and the memory and streams that live in it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "generator/target.hpp"
#include "runtime/gpu/driver.hpp"

namespace heddle::runtime {

/// One life of one CUDA context. A reset context keeps its address but gets a new id, and so a new Device.
class Device {
 public:
  /// Of the thread's current context. If there is none, GPU 0's primary context becomes current, as it would
  /// under the CUDA runtime API. A green context counts as the primary one that it is a part of. Throws
  /// `no_gpu`.
  static std::shared_ptr<Device> current();
  /// Of a GPU's primary context, which need not be current.
  static std::shared_ptr<Device> primary(int ordinal);

  /// Makes the context current while it lives. Throws `driver` if the context has been reset, or is one of
  /// the caller's own that is not current: such a handle may dangle, so it is never used.
  class Scope {
   public:
    explicit Scope(const Device& device);
    /// For work on the caller's stream. A default stream is that of the current context, so for one of those,
    /// a green context of this device stays current.
    Scope(const Device& device, CUstream stream);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    void enter(const Device& device);

    bool pushed_ = false;
  };

  Device(CUcontext context, unsigned long long id);

  [[nodiscard]] unsigned long long id() const { return id_; }
  [[nodiscard]] CUdevice handle() const { return handle_; }
  [[nodiscard]] int arch() const { return arch_; }
  [[nodiscard]] Target target() const { return Target::for_arch(arch_); }
  [[nodiscard]] std::string name() const;
  [[nodiscard]] int attribute(CUdevice_attribute which) const;
  /// Whether the stream is this context's own, where a green context's has only some of the multiprocessors.
  /// Call it in the stream's scope.
  [[nodiscard]] bool owns(CUstream stream) const;

  /// Runs `free` in this context: now if it can be made current, and otherwise when it next is. What a reset
  /// or the end of the process has freed already is never freed again.
  void release(const std::function<void(const Driver&)>& free) noexcept;

 private:
  static std::shared_ptr<Device> of_current_context();
  [[nodiscard]] bool is_current() const;
  [[nodiscard]] bool has_current_green_context() const;
  void release_deferred();

  CUcontext context_;
  unsigned long long id_;
  CUdevice handle_ = 0;
  int arch_ = 0;
  bool primary_ = false;
  std::mutex mutex_;
  std::vector<std::function<void(const Driver&)>> deferred_;
};

/// While it lives, this thread may allocate and load even though some stream is being captured into a graph.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { exchange_(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  decltype(Driver::cuThreadExchangeStreamCaptureMode) exchange_ = driver().cuThreadExchangeStreamCaptureMode;
};

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline void* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// GPU memory, aligned to 256 bytes. Copies share it. Transfers return when they are complete.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  /// Throws `out_of_memory`. A buffer of no bytes still has an address.
  explicit DeviceBuffer(size_t bytes, std::shared_ptr<Device> device = Device::current());

  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }
  [[nodiscard]] size_t size() const { return bytes_; }

  void upload(const void* from, size_t bytes, size_t offset = 0, CUstream stream = nullptr) const;
  void download(void* to, size_t bytes, size_t offset = 0, CUstream stream = nullptr) const;
  void fill(unsigned char byte, CUstream stream = nullptr) const;

 private:
  std::shared_ptr<Device> device_;
  std::shared_ptr<void> memory_;
  size_t bytes_ = 0;
};

/// A stream that does not wait for the default stream. Copies share it.
class DeviceStream {
 public:
  explicit DeviceStream(const std::shared_ptr<Device>& device = Device::current());

  [[nodiscard]] CUstream get() const { return stream_.get(); }
  void synchronize() const;

 private:
  std::shared_ptr<CUstream_st> stream_;
};

}  // namespace heddle::runtime
