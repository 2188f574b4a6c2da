// Compiles a user's kernel behind the headers of the device functions that it calls.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/kernel.hpp"
#include "runtime/compile/compiler.hpp"

namespace heddle::runtime {

struct CompiledKernel {
  std::shared_ptr<const Binary> binary;
  std::map<std::string, int> constants;  ///< Of the headers, which may differ between targets and releases.
};

CompiledKernel compile_user_kernel(Compiler& compiler, const KernelSource& source, const Target& target);

struct KernelParameter {
  size_t bytes = 0;
  /// `other` for a struct. PTX does not reliably tell a pointer from a 64-bit integer, so both are `integer`.
  KernelArgument::Kind kind = KernelArgument::Kind::other;
};

/// Read off the entry's declaration in the PTX. Throws `invalid_argument` if the symbol is no kernel.
std::vector<KernelParameter> parameters_of(std::string_view ptx, const std::string& symbol);

}  // namespace heddle::runtime
