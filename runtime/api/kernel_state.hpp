// What stands behind a Kernel.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/compile/user_kernel.hpp"
#include "runtime/gpu/function.hpp"

namespace heddle::runtime {

class KernelState {
 public:
  KernelState(std::string name, const CompiledKernel& compiled, std::shared_ptr<Device> device);
  ~KernelState();

  void launch(const LaunchConfig& config, std::span<const KernelArgument> arguments) const;
  [[nodiscard]] int constant(const std::string& name) const;

 private:
  void check_config(const LaunchConfig& config) const;
  void check_arguments(std::span<const KernelArgument> arguments) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  std::string name_;
  std::vector<KernelParameter> parameters_;
  std::map<std::string, int> constants_;
  std::shared_ptr<Device> device_;
  Function function_;
  int most_threads_ = 0;
  int most_shared_bytes_ = 0;
};

}  // namespace heddle::runtime
