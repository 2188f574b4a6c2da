#include "tools/cli/run/wrapper.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/ir/print/text.hpp"
#include "runtime/gpu/device.hpp"
#include "runtime/simulator/call.hpp"

namespace heddle::cli {
namespace {

using reference::HostArray;

/// How many of the array's groups or transforms one block takes.
int64_t rows_per_block(const spec::Spec& spec, const device::Header& header) {
  if (const auto* fft = std::get_if<spec::BlockFft>(&spec.body)) return fft->ffts_per_block;
  return header.block_threads / std::get<spec::Exchange>(spec.body).threads;
}

void simulate_ffts(const spec::BlockFft& fft, const device::Header& header, int64_t count,
                   sim::Allocation& memory) {
  std::vector<std::byte> arrays(header.block_threads * header.items * bytes_of(fft.dtype));
  for (int64_t first = 0; first < count; first += fft.ffts_per_block) {
    const std::vector<sim::KernelArgument> arguments{
        sim::KernelArgument::pointer(memory, memory.data() + first * fft.length * bytes_of(fft.dtype)),
        {1},
        {static_cast<uint64_t>(fft.length)},
        {static_cast<uint64_t>(std::min<int64_t>(count - first, fft.ffts_per_block))}};
    sim::call(header, header.routines[device::kLoadRoutine], arrays, arguments);
    sim::call(header, header.routines[device::kMainRoutine], arrays);
    sim::call(header, header.routines[device::kStoreRoutine], arrays, arguments);
  }
}

}  // namespace

KernelSource wrapper_kernel(const spec::Spec& spec) {
  std::map<std::string_view, std::string> holes{{"name", spec.name}};
  const auto* exchange = std::get_if<spec::Exchange>(&spec.body);
  if (exchange) {
    holes.insert({{"type", std::string(device::cpp_type(exchange->dtype))},
                  {"threads", std::to_string(exchange->threads)},
                  {"block_threads", std::to_string(std::max(exchange->threads, 32))},
                  {"items", std::to_string(exchange->items)},
                  {"arguments", exchange->threads > 32 ? "v, heddle_shared" : "v"}});
  } else {
    const auto& fft = std::get<spec::BlockFft>(spec.body);
    holes.insert({{"type", std::string(device::cpp_type(fft.dtype))},
                  {"length", std::to_string(fft.length)},
                  {"ffts", std::to_string(fft.ffts_per_block)}});
  }
  return {.code = ir::print::fill(exchange ? "run_exchange.cu.in" : "run_block_fft.cu.in", holes),
          .entry = "run_" + spec.name,
          .specs = {Spec::from_text(spec.canonical)},
          .options = {"--fmad=false", "--minimal"}};
}

HostArray run_wrapper_on_gpu(const Context& context, const spec::Spec& spec, const device::Header& header,
                             HostArray array) {
  const Kernel kernel = context.kernel(wrapper_kernel(spec));
  if (array.bytes.empty()) return array;
  const runtime::DeviceBuffer data(array.bytes.size());
  const runtime::DeviceStream stream;
  data.upload(array.bytes.data(), data.size());
  kernel.launch({.grid = static_cast<unsigned>(ceil_div(array.shape[0], rows_per_block(spec, header))),
                 .block = static_cast<unsigned>(header.block_threads),
                 .shared_bytes = static_cast<size_t>(header.shared_bytes),
                 .stream = stream.get()},
                data.data(), array.shape[0]);
  stream.synchronize();
  data.download(array.bytes.data(), data.size());
  return array;
}

HostArray simulate_wrapper(const spec::Spec& spec, const device::Header& header, HostArray array) {
  if (const auto* fft = std::get_if<spec::BlockFft>(&spec.body)) {
    sim::Allocation memory("the array", sim::Allocation::Use::scratch, array.bytes.data(),
                           std::ssize(array.bytes));
    memory.set(sim::Allocation::kDefined, memory.data(), memory.bytes());
    simulate_ffts(*fft, header, array.shape[0], memory);
  } else {
    const size_t bytes = array.bytes.size();
    array.bytes.resize(
        round_up(std::ssize(array.bytes), header.block_threads * header.items * bytes_of(array.dtype)));
    sim::call(header, header.routines[device::kMainRoutine], array.bytes);
    array.bytes.resize(bytes);
  }
  return array;
}

}  // namespace heddle::cli
