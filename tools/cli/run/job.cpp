#include "tools/cli/run/job.hpp"

#include <fmt/core.h>

#include "generator/spec/text.hpp"
#include "runtime/gpu/device.hpp"
#include "runtime/reference/random.hpp"
#include "tools/cli/npy.hpp"

namespace heddle::cli {

using reference::HostArray;

std::string describe(const reference::Extents& shape, DType dtype) {
  return fmt::format("{} {}", to_string(Shape(shape.begin(), shape.end())), name_of(dtype));
}

HostArray Job::data(const std::string& name, DType dtype, const reference::Extents& shape) const {
  const auto given = inputs.find(name);
  if (given == inputs.end()) {
    if (inputs.contains("input"))
      refuse(fmt::format("operand '{0}' is missing: give it with --input {0}=FILE.npy", name));
    std::uint64_t array_seed = seed;
    for (const char c : name) array_seed = reference::random_word(array_seed, c);
    if (!inputs.empty()) console.message(fmt::format("no file was given for '{}', so it is random", name));
    return reference::random_array(dtype, shape, array_seed);
  }
  HostArray array = given->second.array;
  const DType in_file = numpy_type_of(dtype);
  if (array.dtype == in_file) array.dtype = dtype;
  if (array.dtype == dtype && array.shape == shape) return array;
  refuse(fmt::format("cannot use '{}': it holds {}, but '{}' is {}{}", given->second.path,
                     describe(array.shape, given->second.array.dtype), name, describe(shape, dtype),
                     in_file != dtype ? fmt::format(", which travels as {}", name_of(in_file)) : ""));
}

void Job::announce(std::size_t kernels) const {
  if (backend == Backend::reference) return console.message("ran the CPU reference");
  if (backend == Backend::gpu) {
    return console.message(
        fmt::format("ran on the GPU: {}, sm_{}", runtime::Device::current()->name(), target.arch));
  }
  const std::string compiled =
      compile ? fmt::format("compiled {} with NVRTC", spec::counted(static_cast<int64_t>(kernels), "kernel"))
              : "compiled nothing, since NVRTC was not found";
  console.message(fmt::format("ran the plan for sm_{} on the simulator{}, and {}", target.arch,
                              runtime::has_gpu() ? "" : " (there is no GPU)", compiled));
}

}  // namespace heddle::cli
