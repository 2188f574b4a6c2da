#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "generator/ir/ir.hpp"

namespace heddle::ir {

/// How a kernel's statements are written. Both ways give the same bits.
enum class Notation {
  cpp,  ///< For people.
  ptx,  ///< As inline assembly, which NVRTC compiles in half the time.
};

/// A translation unit that includes nothing: `spec_json` in a comment, the device primitives that the kernel
/// uses, and the kernel itself as `extern "C"` under its own name, with dynamic shared memory and its cluster
/// shape as an attribute. It must be compiled with `--fmad=false` to match the simulator bit for bit.
std::string print_kernel(const Function& kernel, std::string_view spec_json, Notation notation);

/// The same for all of a program's kernels, in one translation unit.
std::string print_kernels(std::span<const Function> kernels, std::string_view spec_json, Notation notation);

/// The text of these files of templates/.
std::string print_primitives(const std::set<std::string>& files);

}  // namespace heddle::ir
