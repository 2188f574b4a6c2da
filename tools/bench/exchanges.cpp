// Both libraries go into the same kernel, which loads once, exchanges in a loop, and stores once.
#include "tools/bench/exchanges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "generator/device/header.hpp"
#include "generator/spec/parse.hpp"
#include "generator/support/check.hpp"
#include "runtime/compile/nvrtc.hpp"
#include "runtime/compile/nvrtc_file.hpp"
#include "runtime/gpu/function.hpp"
#include "runtime/measure/stopwatch.hpp"
#include "runtime/reference/compare.hpp"
#include "runtime/reference/random.hpp"
#include "tools/bench/report.hpp"
#include "tools/bench/supervisor.hpp"

namespace heddle::bench {
namespace {

constexpr int kRounds = 1000;
/// Small exchanges are unrolled to this size, so that the loop itself costs little.
constexpr int kUnrolledItems = 16;
constexpr int kWarpTestThreads = 128;
constexpr int kThreadsPerProcessor = 2048;

constexpr const char* kLoopKernel = R"({header}
extern "C" __global__ void __launch_bounds__({block}) {name}({type}* data, int rounds) {{
  {setup}
  data += (blockIdx.x * {block} + threadIdx.x) * {items};
  {type} v[{items}];
#pragma unroll
  for (int k = 0; k < {items}; ++k) v[k] = data[k];
#pragma unroll {unroll}
  for (int round = 0; round < rounds; ++round) {{ {exchange} }}
#pragma unroll
  for (int k = 0; k < {items}; ++k) data[k] = v[k];
}}
)";

struct ExchangeShape {
  DType dtype;
  int threads;
  int items;
  bool to_blocked = true;

  [[nodiscard]] bool spans_block() const { return threads > 32; }
  [[nodiscard]] int block() const { return spans_block() ? threads : kWarpTestThreads; }
  /// How CUB does it. Its shuffles take square shapes only.
  [[nodiscard]] std::string group() const {
    return spans_block() ? "block" : threads == items ? "shuffle" : "shared";
  }
  [[nodiscard]] std::string name() const {
    return fmt::format("{}_{}x{}_to_{}", name_of(dtype), threads, items, to_blocked ? "blocked" : "striped");
  }
  [[nodiscard]] spec::Spec spec() const {
    return spec::parse(Json{{"kind", "exchange"},
                            {"dtype", name_of(dtype)},
                            {"threads", threads},
                            {"items", items},
                            {"from", to_blocked ? "striped" : "blocked"},
                            {"to", to_blocked ? "blocked" : "striped"}}
                           .dump());
  }
};

std::vector<ExchangeShape> selected_shapes(const Options& options) {
  using enum DType;
  std::vector<ExchangeShape> shapes;
  for (const DType dtype : {uint16, float32, float64}) {
    for (int side = 2; side <= 32; side *= 2) shapes.push_back({dtype, side, side});
  }
  const std::array<ExchangeShape, 10> oblong{{{float32, 8, 4},
                                              {float32, 32, 2},
                                              {float32, 32, 3},
                                              {float32, 32, 4},
                                              {float32, 32, 8},
                                              {float32, 32, 16},
                                              {float64, 32, 4},
                                              {float32, 128, 4},
                                              {float32, 256, 7},
                                              {complex64, 256, 8}}};
  for (const ExchangeShape& shape : oblong)
    shapes.insert(shapes.end(), {shape, {shape.dtype, shape.threads, shape.items, false}});
  std::erase_if(shapes, [&](const ExchangeShape& shape) {
    return !options.filters.empty() && std::ranges::none_of(options.filters, [&](const std::string& filter) {
      return shape.group() == filter || shape.name().find(filter) != std::string::npos;
    });
  });
  if (shapes.empty()) refuse("no exchange matches");
  return shapes;
}

std::string loop_kernel(const ExchangeShape& shape, const std::string& header, const std::string& setup,
                        const std::string& exchange) {
  return fmt::format(kLoopKernel, fmt::arg("header", header), fmt::arg("name", shape.name()),
                     fmt::arg("block", shape.block()), fmt::arg("type", device::cpp_type(shape.dtype)),
                     fmt::arg("items", shape.items),
                     fmt::arg("unroll", std::max(kUnrolledItems / shape.items, 1)), fmt::arg("setup", setup),
                     fmt::arg("exchange", exchange));
}

std::string heddle_kernel(const ExchangeShape& shape, const Target& target) {
  const spec::Spec spec = shape.spec();
  const std::string header = device::print_header(device::generate_header(spec, target), spec);
  if (!shape.spans_block()) return loop_kernel(shape, header, "", "exchange(v);");
  return loop_kernel(shape, header, "__shared__ uint4 shared[exchange_shared_bytes / 16];",
                     "exchange(v, shared); __syncthreads();");
}

std::string cub_kernel(const ExchangeShape& shape) {
  const bool shuffles = shape.group() == "shuffle";
  const std::string_view type = device::cpp_type(shape.dtype);
  const std::string setup = fmt::format(
      "using Exchange = cub::{}; __shared__ Exchange::TempStorage storage[{}]; "
      "Exchange exchange(storage[threadIdx.x / {}]);",
      shape.spans_block() ? fmt::format("BlockExchange<{}, {}, {}>", type, shape.threads, shape.items)
                          : fmt::format("WarpExchange<{}, {}, {}, cub::WARP_EXCHANGE_{}>", type, shape.items,
                                        shape.threads, shuffles ? "SHUFFLE" : "SMEM"),
      shape.block() / shape.threads, shape.threads);
  const char* barrier = shape.spans_block() ? "__syncthreads();" : shuffles ? "" : "__syncwarp();";
  return loop_kernel(
      shape, fmt::format("#include <cub/{0}/{0}_exchange.cuh>", shape.spans_block() ? "block" : "warp"),
      setup,
      fmt::format("exchange.{}(v, v); {}", shape.to_blocked ? "StripedToBlocked" : "BlockedToStriped",
                  barrier));
}

/// The headers that go with the NVRTC in use, or else those that this was built with.
std::vector<std::string> cub_options() {
  const std::filesystem::path library = runtime::nvrtc_file().path;
  for (const std::string& folder :
       {(library.parent_path() / "../include").string(), std::string(HEDDLE_CUDA_INCLUDE_DIR)}) {
    for (const std::string& cub : {folder + "/cccl", folder}) {
      if (std::filesystem::exists(cub + "/cub/cub.cuh")) return {"-I" + cub, "-I" + folder};
    }
  }
  throw Error(ErrorKind::no_compiler, "CUB's headers were not found in " HEDDLE_CUDA_INCLUDE_DIR);
}

/// Checks one round in the first block against the reference. Gives nothing if that is wrong.
std::optional<double> checked_loop_ms(const ExchangeShape& shape, const runtime::Binary& binary, int runs) {
  const std::shared_ptr<runtime::Device> device = runtime::Device::current();
  const runtime::Function function(binary, shape.name(), device);
  const runtime::DeviceStream stream;
  const int blocks =
      device->attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) * kThreadsPerProcessor / shape.block();
  const reference::HostArray input =
      reference::random_array(shape.dtype, {shape.block() / shape.threads, shape.threads, shape.items}, 1);
  const runtime::DeviceBuffer data(input.bytes.size() * blocks);
  const auto launch = [&](int rounds) {
    void* pointer = data.data();
    std::array<void*, 2> arguments{&pointer, &rounds};
    runtime::check(runtime::driver().cuLaunchKernel(function.get(), blocks, 1, 1, shape.block(), 1, 1, 0,
                                                    stream.get(), arguments.data(), nullptr),
                   "launching an exchange");
  };
  reference::HostArray output = input;
  data.upload(input.bytes.data(), input.bytes.size(), 0, stream.get());
  launch(1);
  data.download(output.bytes.data(), output.bytes.size(), 0, stream.get());
  if (!compare(reference::expect(std::get<spec::Exchange>(shape.spec().body), input), output).passed())
    return std::nullopt;
  return measure::Stopwatch(stream.get()).ms([&] { launch(kRounds); }, runs);
}

/// Gives a shape's figures for Heddle and for CUB.
using Comparer = std::function<Json(const ExchangeShape&)>;

Comparer run_times(const std::vector<ExchangeShape>& shapes, const Target& target, int runs) {
  // CUB's headers take seconds to compile, so its kernels share a file.
  std::string all;
  for (const ExchangeShape& shape : shapes) all += cub_kernel(shape);
  return [=,
          cub = runtime::compile_with_nvrtc({all, cub_options()}, target.arch)](const ExchangeShape& shape) {
    const runtime::Binary own = runtime::compile_with_nvrtc({heddle_kernel(shape, target), {}}, target.arch);
    const std::optional<double> own_ms = checked_loop_ms(shape, own, runs);
    const std::optional<double> cub_ms = checked_loop_ms(shape, cub, runs);
    if (own_ms && cub_ms) return Json{{"ms", *own_ms}, {"cub_ms", *cub_ms}};
    return Json{{"failure", own_ms ? "CUB's result is wrong" : "Heddle's result is wrong"}};
  };
}

/// In CPU time. Heddle's includes generating the header.
Comparer compile_times(const Target& target) {
  runtime::compile_with_nvrtc({"", {}}, target.arch);  // Neither should pay for loading NVRTC.
  return [=, includes = cub_options()](const ExchangeShape& shape) {
    const auto now_ms = [] { return 1e3 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
    const double start = now_ms();
    runtime::compile_with_nvrtc({heddle_kernel(shape, target), {}}, target.arch);
    const double middle = now_ms();
    runtime::compile_with_nvrtc({cub_kernel(shape), includes}, target.arch);
    return Json{{"ms", middle - start}, {"cub_ms", now_ms() - middle}};
  };
}

void print_exchange(const Json& result) {
  const double ms = result.value("ms", 0.0);
  const double cub_ms = result.value("cub_ms", 0.0);
  fmt::print("{:<28}{:<8}{}\n", result.value("name", ""), result.value("group", ""),
             result.value("failure", fmt::format("{:10.3f}{:10.3f}{:7.3f}", ms, cub_ms, ms / cub_ms)));
  std::fflush(stdout);
}

}  // namespace

bool compare_exchanges(const Options& options) {
  const std::vector<ExchangeShape> shapes = selected_shapes(options);
  const bool uses_gpu = !options.latency || runtime::has_gpu();
  const Target target = uses_gpu ? runtime::Device::current()->target() : Target::for_arch(kDefaultArch);
  const std::string device = uses_gpu ? runtime::Device::current()->name() : "no GPU";
  check_writable(options);
  const Comparer comparer = options.latency ? compile_times(target) : run_times(shapes, target, options.runs);

  fmt::print("{}: ms to {}\n{:<28}{:<8}{:>10}{:>10}{:>7}\n", device, options.latency ? "compile" : "run",
             "exchange", "CUB by", "Heddle", "CUB", "ratio");
  Json results = Json::array();
  for (const ExchangeShape& shape : shapes) {
    results.push_back({{"name", shape.name()}, {"group", shape.group()}});
    results.back().update(comparer(shape));
    print_exchange(results.back());
  }
  if (!options.json_file.empty())
    std::ofstream(options.json_file) << Json{{"device", device}, {"cases", results}}.dump(1) << '\n';
  return std::ranges::none_of(results, [](const Json& result) { return result.contains("failure"); });
}

}  // namespace heddle::bench
