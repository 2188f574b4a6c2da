#include "generator/fuse/clear.hpp"

#include <utility>

#include "generator/fuse/fuse.hpp"
#include "generator/lower/chain.hpp"

namespace heddle {
namespace {

FusedKernel clearing_kernel(const Array& array) {
  Graph zeros;
  zeros.sinks = {{Chain(zeros, 0).filled(array.shape, array.dtype).head(), array}};
  FusedKernel kernel = std::move(fuse(zeros, {}).front());
  kernel.cut = "it clears the array that the next one adds to";
  return kernel;
}

}  // namespace

void add_clearing(std::vector<FusedKernel>& kernels) {
  std::vector<size_t> numbers;
  for (FusedKernel& kernel : std::exchange(kernels, {})) {
    for (PortId port = 0; port < kernel.ports.size(); ++port) {
      if (!kernel.adds(port)) continue;
      kernels.push_back(clearing_kernel(kernel.ports[port].array));
      kernel.cut = "the array that it adds to must be cleared first";
    }
    if (kernel.finishes) kernel.finishes = numbers.at(*kernel.finishes);
    numbers.push_back(kernels.size());
    kernels.push_back(std::move(kernel));
  }
}

}  // namespace heddle
