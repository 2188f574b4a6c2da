#include "tests/support/backends.hpp"

#include <algorithm>
#include <memory>

#include "generator/support/check.hpp"
#include "runtime/compile/compiler.hpp"
#include "runtime/launch/loaded_program.hpp"
#include "runtime/simulator/simulator.hpp"

namespace heddle::test {
namespace {

using reference::Memory;
using runtime::DeviceBuffer;

/// Each launch runs the blocks in another order.
Launcher load_on_simulator(const Launch& launch) {
  return [&launch, order = uint64_t{0}](Memory& memory) mutable {
    runtime::Bindings bindings = memory.bindings();
    bindings.scalars = launch.scalars;
    sim::run(std::get<spec::Pipeline>(launch.spec.body), launch.program, bindings, launch.sizes, ++order);
  };
}

/// Its workspace lies between guard bytes, and keeps what the launch before left in it.
class GpuLauncher {
 public:
  explicit GpuLauncher(const Launch& launch)
      : launch_(launch),
        program_(compiler().compile(launch.program, launch.spec, runtime::Device::current()->arch(),
                                    launch.notation)),
        workspace_(program_.recipe().workspace_bytes.evaluate(launch.sizes) + 2 * kGuardBytes) {
    workspace_.fill(kGuardValue, stream_.get());
  }

  void run(Memory& memory) const {
    std::vector<reference::Buffer>& host = memory.buffers();
    std::vector<DeviceBuffer> device;
    std::vector<std::byte*> copies;
    for (const reference::Buffer& buffer : host) {
      device.emplace_back(buffer.size()).upload(buffer.data(), buffer.size(), 0, stream_.get());
      copies.push_back(device.back().data());
    }
    runtime::Bindings bindings = memory.bindings_in(copies);
    bindings.scalars = launch_.scalars;
    bindings.workspace = workspace_.data() + kGuardBytes;
    if (!runtime::check_sizes(std::get<spec::Pipeline>(launch_.spec.body), launch_.sizes).writes_nothing()) {
      for (const runtime::SizedLaunch& sized : program_.launches_for(launch_.sizes)) {
        program_.launch(sized, bindings, stream_.get());
      }
    }
    stream_.synchronize();
    for (size_t i = 0; i < host.size(); ++i)
      device[i].download(host[i].data(), host[i].size(), 0, stream_.get());
    ensure(is_guard(0) && is_guard(workspace_.size() - kGuardBytes), "kernels keep within their workspace");
  }

 private:
  /// An odd multiple of 16, which is all the alignment that a workspace is promised.
  static constexpr size_t kGuardBytes = 272;
  static constexpr unsigned char kGuardValue = 0xff;

  static runtime::Compiler& compiler() {
    static runtime::Compiler shared({.memory_only = true});
    return shared;
  }

  [[nodiscard]] bool is_guard(size_t offset) const {
    std::array<unsigned char, kGuardBytes> bytes{};
    workspace_.download(bytes.data(), bytes.size(), offset, stream_.get());
    return std::count(bytes.begin(), bytes.end(), kGuardValue) == kGuardBytes;
  }

  const Launch& launch_;
  runtime::LoadedProgram program_;
  runtime::DeviceStream stream_;
  DeviceBuffer workspace_;
};

}  // namespace

Launcher load(const Launch& launch, Backend backend) {
  if (backend == Backend::simulator) return load_on_simulator(launch);
  return [gpu = std::make_shared<GpuLauncher>(launch)](Memory& memory) { gpu->run(memory); };
}

Target target_on(Backend backend, const Target& wanted) {
  if (backend == Backend::simulator) return wanted;
  const Target present = runtime::Device::current()->target();
  Target target = wanted;
  target.arch = present.arch;
  target.block_shared_bytes = std::min(wanted.block_shared_bytes, present.block_shared_bytes);
  target.processor_threads = std::min(wanted.processor_threads, present.processor_threads);
  target.cluster_blocks = std::min(wanted.cluster_blocks, present.cluster_blocks);
  target.bulk_prefetch = wanted.bulk_prefetch && present.bulk_prefetch;
  return target;
}

}  // namespace heddle::test
