// Runs one kernel on a grid. simulator.hpp builds on this to run whole programs.
#pragma once

#include <cstdint>
#include <vector>

#include "generator/ir/ir.hpp"
#include "runtime/simulator/counters.hpp"
#include "runtime/simulator/fault.hpp"
#include "runtime/simulator/memory.hpp"

namespace heddle::sim {

struct KernelArgument {
  std::uint64_t bits = 0;            ///< Of a number, or a pointer's host address.
  Allocation* allocation = nullptr;  ///< What a pointer may reach, wherever it points itself.

  static KernelArgument pointer(Allocation& allocation, const void* address) {
    return {reinterpret_cast<std::uintptr_t>(address), &allocation};
  }
  static KernelArgument pointer(Allocation& allocation) { return pointer(allocation, allocation.data()); }
};

struct LaunchOptions {
  std::uint64_t seed = 1;
  /// If positive, only about this many blocks run, and their accesses are counted but not checked.
  int64_t sample_blocks = 0;
};

/// Clusters run one after another in random order, unless they wait for each other. The blocks of one run in
/// random order too, each until it ends or has to wait for the others. Throws a `Fault`.
Counters launch(const ir::Function& kernel, int64_t blocks, const std::vector<KernelArgument>& arguments,
                const LaunchOptions& options = {});

}  // namespace heddle::sim
