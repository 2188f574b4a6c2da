// The launcher: loads a compiled program on a GPU and runs its recipe. It knows nothing of specs, and trusts
// its caller to have made the checks of checks.hpp.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/compile/binary.hpp"
#include "runtime/gpu/device.hpp"
#include "runtime/gpu/function.hpp"
#include "runtime/launch/checks.hpp"

namespace heddle::runtime {

/// A launch of the recipe, evaluated for one set of sizes.
struct SizedLaunch {
  const KernelLaunch* launch = nullptr;
  unsigned blocks = 0;
  std::vector<int64_t> values;  ///< Per argument: a size, or a buffer's byte offset.
};

class LoadedProgram {
 public:
  /// Loads the kernels, uploads the tables, and runs the setup launches to their end.
  /// Throws `ClustersUnavailable` if this GPU cannot hold one of the program's clusters.
  explicit LoadedProgram(CompiledProgram program, std::shared_ptr<Device> device = Device::current());
  LoadedProgram(const LoadedProgram&) = delete;
  LoadedProgram& operator=(const LoadedProgram&) = delete;

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  /// Of the code and the tables.
  [[nodiscard]] size_t device_bytes() const { return device_bytes_; }

  /// Whether a launch on this stream has room for the clusters. One in a green context may not.
  [[nodiscard]] bool fits(CUstream stream) const;

  /// One for each of `recipe().launches`. They point into this program.
  [[nodiscard]] std::vector<SizedLaunch> launches_for(const SizeValues& sizes) const;
  /// Enqueues one kernel. The device's scope must be open, and the workspace bound if there is one.
  void launch(const SizedLaunch& sized, const Bindings& bindings, CUstream stream) const;

 private:
  void run_setup(const DeviceStream& stream) const;

  Recipe recipe_;
  std::shared_ptr<Device> device_;
  std::vector<Function> functions_;
  std::vector<DeviceBuffer> tables_;
  size_t device_bytes_ = 0;
};

}  // namespace heddle::runtime
