// What goes into the compiler and what comes out, as plain data.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "generator/recipe.hpp"

namespace heddle::runtime {

struct Source {
  std::string code;
  /// Generated code fuses explicitly, so that the simulator can match it bit for bit.
  std::vector<std::string> options = {"--fmad=false", "--minimal"};
  std::string file_name = "heddle.cu";
  /// A kernel's name in C++, whose symbol is wanted; or empty.
  std::string entry = {};
};

/// What ptxas reports, as the most that any function needs.
struct Resources {
  int registers = 0;
  int local_bytes = 0;  ///< Of the stack frame, which spills and arrays indexed at run time take.
  int spill_bytes = 0;  ///< Of its stores. Bundles record them.
  int static_shared_bytes = 0;
};

struct Binary {
  int arch = 0;
  std::string cubin;  ///< Empty if NVRTC does not know the architecture; the driver then compiles the PTX.
  std::string ptx;
  std::string symbol;    ///< Of `Source::entry`.
  std::string warnings;  ///< NVRTC's log, less the report that `resources` is read from.
  Resources resources;
};

constexpr bool is_tegra(int arch) { return arch == 87 || arch == 88 || arch == 101 || arch == 110; }

/// Among desktop GPUs, a cubin runs on its own major version from its minor version on. The CUDA Programming
/// Guide promises no binary compatibility among Tegra's GPUs, nor between those and the others.
constexpr bool cubin_runs_on(int cubin_arch, int gpu_arch) {
  if (is_tegra(cubin_arch) || is_tegra(gpu_arch)) return cubin_arch == gpu_arch;
  return cubin_arch / 10 == gpu_arch / 10 && cubin_arch <= gpu_arch;
}

/// One variant of a pipeline, ready to load.
struct CompiledProgram {
  Recipe recipe;
  std::vector<std::shared_ptr<const Binary>> kernels;
};

}  // namespace heddle::runtime
