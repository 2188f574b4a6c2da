// What `heddle run` has been asked to do, for the code that runs each kind of spec.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "runtime/reference/compare.hpp"
#include "tools/cli/options.hpp"

namespace heddle::cli {

enum class Backend { gpu, sim, reference };

struct InputFile {
  std::string path;
  reference::HostArray array;
};

/// As in `[8, 1024] complex64`.
std::string describe(const reference::Extents& shape, DType dtype);

struct Job {
  const Console& console;
  SpecFile file;
  Settings settings;
  std::map<std::string, InputFile> inputs;  ///< By the array's name.
  Backend backend;
  Target target;
  bool compile;  ///< Whether a simulated run also compiles its kernels.
  bool verify;
  std::uint64_t seed;

  /// The data given for an array, which must have this type and shape, or else random data.
  [[nodiscard]] reference::HostArray data(const std::string& name, DType dtype,
                                          const reference::Extents& shape) const;
  /// Says where the run took place. `kernels` is how many a simulated run has compiled.
  void announce(std::size_t kernels = 0) const;
};

struct Result {
  std::string name;
  reference::HostArray array;
  std::optional<reference::Comparison> comparison;  ///< With the reference, if the job is to be verified.
};

struct Outcome {
  std::vector<Result> results;  ///< One for each output.
  std::optional<std::string> stray_write;
  bool in_float64 = false;  ///< Whether the working precision is the highest already.
};

/// With the sizes fixed that it cannot leave to the launch, from the settings or the files' shapes.
spec::Spec parse_pipeline(const Job& job);
Outcome run_pipeline(const Job& job, const spec::Spec& spec);
Outcome run_device_function(const Job& job, const spec::Spec& spec);

}  // namespace heddle::cli
