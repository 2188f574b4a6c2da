#include "tools/cli/run/wrapper.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/ir/print/text.hpp"
#include "generator/spec/block_fft.hpp"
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

HostArray blank_result(const spec::Spec& spec, const HostArray& input) {
  const auto* fft = std::get_if<spec::BlockFft>(&spec.body);
  if (fft == nullptr) return HostArray::zeros(input.dtype, input.shape);
  return HostArray::zeros(spec::output_of(*fft).dtype, {input.shape[0], spec::output_of(*fft).length});
}

void simulate_ffts(const spec::BlockFft& fft, const device::Header& header, HostArray& input,
                   HostArray& output) {
  const device::Routine& transform = header.routines[device::kMainRoutine];
  std::vector<std::vector<std::byte>> arrays;
  for (size_t k = 0; k < transform.array_items.size(); ++k)
    arrays.push_back(sim::block_array(header, transform, k));
  for (int64_t first = 0; first < input.shape[0]; first += fft.ffts_per_block) {
    const auto transfer = [&](device::RoutineRole role, HostArray& array, std::span<std::byte> held) {
      sim::Allocation memory("the array", sim::Allocation::Use::scratch, array.bytes.data(),
                             std::ssize(array.bytes));
      memory.set(sim::Allocation::kDefined, memory.data(), memory.bytes());
      sim::call(header, header.routines[role], {held},
                {sim::KernelArgument::pointer(memory,
                                              memory.data() + first * array.shape[1] * bytes_of(array.dtype)),
                 {1},
                 {static_cast<uint64_t>(array.shape[1])},
                 {static_cast<uint64_t>(std::min<int64_t>(array.shape[0] - first, fft.ffts_per_block))}});
    };
    transfer(device::kLoadRoutine, input, arrays.front());
    sim::call(header, transform, std::vector<std::span<std::byte>>(arrays.begin(), arrays.end()));
    transfer(device::kStoreRoutine, output, arrays.back());
  }
}

std::map<std::string_view, std::string> fft_holes(const std::string& name, const spec::BlockFft& fft) {
  std::map<std::string_view, std::string> holes{
      {"pointers", fmt::format("{}* data", device::cpp_type(fft.dtype))},
      {"input", "data"},
      {"output", "data"},
      {"input_length", std::to_string(spec::input_of(fft).length)},
      {"output_length", std::to_string(spec::output_of(fft).length)},
      {"ffts", std::to_string(fft.ffts_per_block)},
      {"arrays", fmt::format("{} v[{}_items];", device::cpp_type(fft.dtype), name)},
      {"loaded", "v"},
      {"stored", "v"},
      {"arguments", "v"}};
  if (!spec::is_real(fft)) return holes;
  holes["pointers"] = fmt::format("const {}* input, {}* output", device::cpp_type(spec::input_of(fft).dtype),
                                  device::cpp_type(spec::output_of(fft).dtype));
  holes["input"] = "input";
  holes["output"] = "output";
  holes["arrays"] += fmt::format(" {} bins[{}_bin_items];", device::cpp_type(spec::bins_of(fft).dtype), name);
  holes[fft.inverse ? "loaded" : "stored"] = "bins";
  holes["arguments"] = holes["loaded"] + ", " + holes["stored"];
  return holes;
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
    holes.merge(fft_holes(spec.name, std::get<spec::BlockFft>(spec.body)));
  }
  return {.code = ir::print::fill(exchange ? "run_exchange.cu.in" : "run_block_fft.cu.in", holes),
          .entry = "run_" + spec.name,
          .specs = {Spec::from_text(spec.canonical)},
          .options = {"--fmad=false", "--minimal"}};
}

HostArray run_wrapper_on_gpu(const Context& context, const spec::Spec& spec, const device::Header& header,
                             const HostArray& array) {
  const Kernel kernel = context.kernel(wrapper_kernel(spec));
  HostArray result = blank_result(spec, array);
  if (array.bytes.empty()) return result;
  const runtime::DeviceBuffer input(array.bytes.size());
  const runtime::DeviceBuffer output(result.bytes.size());
  const runtime::DeviceStream stream;
  input.upload(array.bytes.data(), input.size());
  const LaunchConfig config{
      .grid = static_cast<unsigned>(ceil_div(array.shape[0], rows_per_block(spec, header))),
      .block = static_cast<unsigned>(header.block_threads),
      .shared_bytes = static_cast<size_t>(header.shared_bytes),
      .stream = stream.get()};
  const bool is_in_place = result.dtype == array.dtype;
  if (is_in_place) {
    kernel.launch(config, input.data(), array.shape[0]);
  } else {
    kernel.launch(config, input.data(), output.data(), array.shape[0]);
  }
  stream.synchronize();
  (is_in_place ? input : output).download(result.bytes.data(), output.size());
  return result;
}

HostArray simulate_wrapper(const spec::Spec& spec, const device::Header& header, HostArray array) {
  if (const auto* fft = std::get_if<spec::BlockFft>(&spec.body)) {
    HostArray result = blank_result(spec, array);
    simulate_ffts(*fft, header, array, result);
    return result;
  }
  const size_t bytes = array.bytes.size();
  array.bytes.resize(
      round_up(std::ssize(array.bytes), header.block_threads * header.items * bytes_of(array.dtype)));
  sim::call(header, header.routines[device::kMainRoutine], {array.bytes});
  array.bytes.resize(bytes);
  return array;
}

}  // namespace heddle::cli
