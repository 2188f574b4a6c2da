// Builds a bundle with no GPU present. Its bytes depend on the request, the tuning file, the generator and
// NVRTC alone.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/bundle/bundle.hpp"

namespace heddle::runtime {

using SizeLists = std::map<std::string, std::vector<int64_t>>;

struct PrecompileRequest {
  std::vector<Spec> pipelines;
  std::vector<KernelSource> kernels;
  /// Each pipeline is built for every combination of the values of those sizes that it has.
  SizeLists sizes;
  /// Cubins for these. Portable PTX is always added.
  std::vector<Target> targets;
  unsigned threads = 0;  ///< 0: one per core.
  /// Called, by one thread at a time, as each build ends.
  std::function<void(size_t done, size_t total)> progress = {};
};

/// Every spec is validated before anything is compiled.
Bundle precompile(Compiler& compiler, const PrecompileRequest& request);

}  // namespace heddle::runtime
