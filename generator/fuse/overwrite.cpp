#include "generator/fuse/overwrite.hpp"

#include <algorithm>

#include "generator/fuse/fuse.hpp"
#include "generator/fuse/intermediate.hpp"
#include "generator/fuse/overlap.hpp"

namespace heddle {
namespace {

std::vector<PortId> loads_of(const FusedKernel& kernel, const BufferArgument& buffer) {
  std::vector<PortId> loads;
  for (PortId port = 0; port < kernel.ports.size(); ++port) {
    if (!kernel.ports[port].is_store && kernel.ports[port].array.lies_in(buffer)) loads.push_back(port);
  }
  return loads;
}

bool swap_in_place(FusedKernel& kernel, const BufferArgument& loaded) {
  kernel.swaps = loads_of(kernel, loaded) == std::vector<PortId>{kLoad} && swaps_in_pairs(kernel);
  if (kernel.swaps)
    kernel.ports[kLoad].array.aliased = kernel.ports[kStore].array.aliased = kernel.ports[kLoad].races = true;
  return kernel.swaps;
}

FusedKernel copy_kernel(const Array& from, const Array& to) {
  Graph copy;
  copy.sinks = {{copy.add_source(from), to}};
  FusedKernel kernel = std::move(fuse(copy, {}).front());
  kernel.cut = "in place, one block would overwrite what another has yet to read";
  return kernel;
}

}  // namespace

bool work_in_place(FusedKernel& kernel, const BufferArgument& loaded, PortId store) {
  const std::vector<PortId> loads = loads_of(kernel, loaded);
  if (!std::ranges::all_of(loads, [&](PortId load) { return tiles_keep_apart(kernel, load, store); }))
    return false;
  for (const PortId load : loads) {
    Port& port = kernel.ports[load];
    port.array.aliased = kernel.ports[store].array.aliased = true;
    port.races = port.races || !loads_where_it_stores(kernel, load, store);
  }
  return true;
}

void order_overwrites(std::vector<FusedKernel>& kernels, const Graph& graph) {
  std::vector<FusedKernel> copies;
  for (auto kernel = kernels.begin(); kernel != kernels.end(); ++kernel) {
    for (PortId store = 0; store < kernel->ports.size(); ++store) {
      const Array output = kernel->ports[store].array;
      const auto sink = std::ranges::find_if(
          graph.sinks, [&](const Sink& one) { return one.array.lies_in(output.buffer); });
      if (!kernel->ports[store].is_store || sink == graph.sinks.end() || !sink->overwrites) continue;
      const BufferArgument& overwritten = *sink->overwrites;
      const bool is_read_later = std::any_of(kernel + 1, kernels.end(), [&](const FusedKernel& later) {
        return !loads_of(later, overwritten).empty();
      });
      if (!is_read_later &&
          (work_in_place(*kernel, overwritten, store) || swap_in_place(*kernel, overwritten)))
        continue;

      const Array spare =
          intermediate(kernel->steps[kernel->ports[store].step], -1 - static_cast<int>(copies.size()));
      for (auto later = kernel; later != kernels.end(); ++later) {
        for (Port& port : later->ports) {
          if (port.array.lies_in(output.buffer) && lie_alike(port.array, output)) port.array = spare;
        }
      }
      copies.push_back(copy_kernel(spare, output));
    }
  }
  kernels.insert(kernels.end(), copies.begin(), copies.end());
}

}  // namespace heddle
