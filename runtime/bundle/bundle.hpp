// A bundle: compiled pipelines and kernels, with all that it takes to run them without a compiler.
//
// An entry keeps its specs as they were written and is matched by parsing them anew, and it keeps its
// recipes. So neither a later canonical form nor a later generator makes a bundle stale.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/compile/user_kernel.hpp"

namespace heddle::runtime {

/// The GPUs that one build of an entry runs on.
struct Platform {
  int arch = 0;
  bool portable = false;  ///< PTX for any GPU from `arch` on, in place of cubins.
  int shared_bytes = 0;   ///< The most that a block takes.
};

struct BundledPipeline {
  struct Build {
    Platform platform;
    CompiledProgram fast;
    CompiledProgram generic;
  };

  Spec spec;
  SizeValues fixed_sizes;
  std::vector<Build> builds;
};

struct BundledKernel {
  struct Build {
    Platform platform;
    CompiledKernel kernel;
  };

  KernelSource source;
  std::vector<Build> builds;
};

struct Bundle {
  std::vector<BundledPipeline> pipelines;
  std::vector<BundledKernel> kernels;
};

std::string write_bundle(const Bundle& bundle);
/// Throws `invalid_argument`, naming `origin`.
Bundle read_bundle(std::string_view bytes, std::string_view origin);

/// C++ source that, linked into a program, offers the bundle to each of its contexts.
std::string embedding_source(std::string_view bundle);

}  // namespace heddle::runtime
