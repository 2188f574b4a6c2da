// One kernel, loaded on a GPU.
#pragma once

#include <memory>
#include <string>

#include "heddle/error.hpp"
#include "runtime/compile/binary.hpp"
#include "runtime/gpu/device.hpp"

namespace heddle::runtime {

/// This driver or GPU will not run the code, though it may run another build of the same spec.
class Unloadable : public Error {
 public:
  explicit Unloadable(const std::string& message) : Error(ErrorKind::driver, message) {}
};

/// A partitioned or shared GPU may not have the multiprocessors that its architecture promises a cluster.
class ClustersUnavailable : public Unloadable {
 public:
  explicit ClustersUnavailable(int blocks);
};

/// Copies share the module. The device's context must be current for every call.
class Function {
 public:
  Function() = default;
  /// Takes the cubin if the driver accepts it, and otherwise the PTX. Nothing is left to load at the first
  /// launch. Throws `Unloadable` if it accepts neither.
  Function(const Binary& binary, const std::string& symbol, const std::shared_ptr<Device>& device);

  [[nodiscard]] CUfunction get() const { return function_; }
  /// Keeps the code loaded.
  [[nodiscard]] std::shared_ptr<const void> module() const { return module_; }
  [[nodiscard]] int attribute(CUfunction_attribute which) const;

  /// Opts in to this much dynamic shared memory.
  void allow_shared_bytes(int bytes) const;
  /// Opts in to clusters of this size. Throws `ClustersUnavailable`.
  void allow_clusters(int blocks, int threads, int shared_bytes) const;
  /// Whether the multiprocessors that the stream may use have room for one such cluster.
  [[nodiscard]] bool fits_cluster(int blocks, int threads, int shared_bytes, CUstream stream) const;

 private:
  CUresult load(const std::string& image, const std::string& symbol, const std::shared_ptr<Device>& device);

  std::shared_ptr<CUmod_st> module_;
  CUfunction function_ = nullptr;
};

}  // namespace heddle::runtime
