#include <fmt/core.h>

#include <algorithm>

#include "generator/support/check.hpp"
#include "runtime/api/kernel_state.hpp"
#include "runtime/gpu/capture.hpp"

namespace heddle {
namespace runtime {
namespace {

using Kind = KernelArgument::Kind;

std::string describe_parameter(size_t bytes, Kind kind) {
  constexpr std::array kNames{"an integer", "a floating-point number", "a pointer", "a value"};
  return fmt::format("{} of {} bytes", kNames.at(static_cast<size_t>(kind)), bytes);
}

bool fits(const KernelArgument& argument, const KernelParameter& parameter) {
  if (argument.bytes != parameter.bytes) return false;
  if (argument.kind == Kind::other || parameter.kind == Kind::other) return true;
  return (argument.kind == Kind::floating) == (parameter.kind == Kind::floating);
}

}  // namespace

KernelState::KernelState(std::string name, const CompiledKernel& compiled, std::shared_ptr<Device> device)
    : name_(std::move(name)),
      parameters_(parameters_of(compiled.binary->ptx, compiled.binary->symbol)),
      constants_(compiled.constants),
      device_(std::move(device)) {
  release_after_captures();
  const Device::Scope scope(*device_);
  const RelaxedCapture relaxed;
  function_ = Function(*compiled.binary, compiled.binary->symbol, device_);
  most_threads_ = function_.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  most_shared_bytes_ = device_->attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                       function_.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  function_.allow_shared_bytes(most_shared_bytes_);
}

KernelState::~KernelState() { release_after_captures(); }

void KernelState::refuse(const std::string& cause) const {
  heddle::refuse(fmt::format("{}: {}", name_, cause));
}

void KernelState::check_config(const LaunchConfig& config) const {
  constexpr unsigned kMostGridYZ = 65535;
  const double threads = static_cast<double>(config.block.x) * config.block.y * config.block.z;
  if (threads < 1 || threads > most_threads_) {
    refuse(fmt::format("a block has {} threads, and this kernel allows 1 to {}", threads, most_threads_));
  }
  if (config.grid.x > INT32_MAX || config.grid.y > kMostGridYZ || config.grid.z > kMostGridYZ) {
    refuse(fmt::format("a grid is at most {} by {} by {} blocks", INT32_MAX, kMostGridYZ, kMostGridYZ));
  }
  if (config.shared_bytes > static_cast<size_t>(most_shared_bytes_)) {
    refuse(fmt::format("{} bytes of dynamic shared memory are more than the {} that this GPU allows",
                       config.shared_bytes, most_shared_bytes_));
  }
}

void KernelState::check_arguments(std::span<const KernelArgument> arguments) const {
  if (arguments.size() != parameters_.size()) {
    refuse(fmt::format("it takes {} arguments, not {}", parameters_.size(), arguments.size()));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const KernelParameter& wanted = parameters_[i];
    if (fits(arguments[i], wanted)) continue;
    const bool may_be_pointer = wanted.kind == Kind::integer && wanted.bytes == sizeof(void*);
    refuse(fmt::format("argument {} is {}, where the kernel takes {}{}", i + 1,
                       describe_parameter(arguments[i].bytes, arguments[i].kind),
                       may_be_pointer ? "a pointer or " : "", describe_parameter(wanted.bytes, wanted.kind)));
  }
}

void KernelState::launch(const LaunchConfig& config, std::span<const KernelArgument> arguments) const {
  check_config(config);
  check_arguments(arguments);
  const auto [grid, block, shared_bytes, stream] = config;
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;
  std::vector<void*> pointers(arguments.size());
  std::ranges::transform(arguments, pointers.begin(),
                         [](const KernelArgument& argument) { return const_cast<void*>(argument.data); });
  const Device::Scope scope(*device_, stream);
  share_with_capture(stream, function_.module());
  const CUresult result = driver().cuLaunchKernel(function_.get(), grid.x, grid.y, grid.z, block.x, block.y,
                                                  block.z, shared_bytes, stream, pointers.data(), nullptr);
  if (result != CUDA_SUCCESS) throw_driver_error(result, ("launching " + name_).c_str());
}

int KernelState::constant(const std::string& name) const {
  const auto found = constants_.find(name);
  if (found != constants_.end()) return found->second;
  std::string known;
  for (const auto& other : constants_) known += (known.empty() ? "; they have " : ", ") + other.first;
  refuse(fmt::format("its specs have no constant '{}'{}", name, known));
}

}  // namespace runtime

void Kernel::launch_with(const LaunchConfig& config, std::span<const KernelArgument> arguments) const {
  state_->launch(config, arguments);
}

int Kernel::constant(const std::string& name) const { return state_->constant(name); }

}  // namespace heddle
