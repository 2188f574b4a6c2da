// The emitted text itself: compiled here, and run inside hand-written kernels where there is a GPU.
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>

#include "generator/device/header.hpp"
#include "generator/spec/block_fft.hpp"
#include "generator/spec/parse.hpp"
#include "heddle/heddle.hpp"
#include "runtime/compile/nvrtc.hpp"
#include "runtime/compile/user_kernel.hpp"
#include "runtime/gpu/device.hpp"
#include "runtime/parallel.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/device_specs.hpp"
#include "tests/support/files.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/scratch.hpp"
#include "tools/cli/run/wrapper.hpp"

namespace heddle::test {
namespace {

using reference::HostArray;

std::string header_text(const spec::Spec& spec, const Target& target = Target::for_arch(90)) {
  return device::print_header(device::generate_header(spec, target), spec);
}

/// One of each kind, type and method.
std::vector<spec::Spec> assorted_specs() {
  std::mt19937 random(3);
  std::vector<spec::Spec> specs = device_cases();
  for (size_t k = 0; k < kDTypes.size(); ++k) {
    const int threads = k % 4 == 0 ? 96 : 4 << k % 4;
    const int items = 2 + static_cast<int>(k) % 5;
    specs.push_back(exchange_spec(kDTypes[k].dtype, threads, items, kBlocked,
                                  k % 3 == 0 ? random_layout(threads, items, random) : kStriped,
                                  fmt::format("exchange{}", k)));
  }
  specs.push_back(block_fft_spec(DType::complex128, 60, 3, 0, true, "inverse60"));
  specs.push_back(block_fft_spec(DType::complex64, 67, 2, 1, false, "prime67"));
  specs.push_back(block_fft_spec(DType::float32, 64, 4, 0, false, "real64"));
  specs.push_back(block_fft_spec(DType::float64, 83, 1, 1, true, "real83"));
  return specs;
}

/// Their headers, one of them twice, and a kernel that calls each.
std::string all_in_one_file() {
  std::string code = header_text(spec::parse(
      pipeline_of(R"("n", 6)", "int8", R"({"op": "pad", "axis": 1, "after": 1}, {"op": "transpose"})",
                  R"("name": "turn")")));
  code +=
      "__global__ void gather(long long* out, int n) { *out = turn_index(threadIdx.x, n) == turn_padding; "
      "}\n";
  for (const spec::Spec& spec : assorted_specs()) code += header_text(spec) + cli::wrapper_kernel(spec).code;
  return code + header_text(device_cases().front());
}

HostArray random_input(const spec::Spec& spec, int64_t rows) {
  if (const auto* fft = std::get_if<spec::BlockFft>(&spec.body))
    return reference::random_array(spec::input_of(*fft).dtype, {rows, spec::input_of(*fft).length}, 1);
  const auto& exchange = std::get<spec::Exchange>(spec.body);
  return reference::random_array(exchange.dtype, {rows, exchange.threads, exchange.items}, 1,
                                 reference::Fill::any_bits);
}

void check_result(const spec::Spec& spec, const HostArray& input, const HostArray& output) {
  INFO(spec.canonical.substr(0, 200));
  const auto* fft = std::get_if<spec::BlockFft>(&spec.body);
  const reference::Comparison comparison = compare(
      fft ? reference::expect(*fft, input) : reference::expect(std::get<spec::Exchange>(spec.body), input),
      output);
  CHECK_MESSAGE(comparison.passed(), comparison.summary());
  CHECK(comparison.error <= (fft ? reference::accuracy_bound(fft->length, component_of(fft->dtype)) : 0));
}

template <class... Values>
HostArray launched_on(HostArray array, const Kernel& kernel, const LaunchConfig& config, Values... values) {
  const runtime::DeviceBuffer data(array.bytes.size());
  data.upload(array.bytes.data(), data.size());
  kernel.launch(config, data.data(), values...);
  data.download(array.bytes.data(), data.size());
  return array;
}

/// Runs each spec in the kernel of `heddle run`.
void check_on_gpu(const std::vector<spec::Spec>& specs) {
  const Context context({.memory_only = true});
  runtime::parallel_for(specs.size(), [&](size_t k) { (void)context.kernel(cli::wrapper_kernel(specs[k])); });
  for (const spec::Spec& spec : specs) {
    const HostArray input = random_input(spec, 19);
    const device::Header header = device::generate_header(spec, runtime::Device::current()->target());
    check_result(spec, input, cli::run_wrapper_on_gpu(context, spec, header, input));
  }
}

KernelSource fft2d_example() {
  return {.code = read_repository_file("examples/own_kernel/fft2d.cu"),
          .entry = "fft2d",
          .specs = {Spec::from_text(read_repository_file("examples/own_kernel/fft128.json"))}};
}

/// Its block has three dimensions, and takes two groups' worth if the group is a warp or less.
constexpr const char* kOwnExchangeKernel = R"(
__global__ void own(T* data) {
  const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  data += (blockIdx.x * blockDim.x * blockDim.y * blockDim.z + thread) * ITEMS;
  T v[ITEMS];
  for (int k = 0; k < ITEMS; ++k) v[k] = data[k];
#if THREADS > 32
  __shared__ uint4 shared[SHARED_BYTES / 16];
  FUNCTION(v, shared);
#else
  FUNCTION(v);
#endif
  for (int k = 0; k < ITEMS; ++k) data[k] = v[k];
})";

/// Loads from one layout and stores in another, in a block of two dimensions.
constexpr const char* kOwnFftKernel = R"(
__global__ void own(float2* data, int transforms, bool by_columns) {
  extern __shared__ uint4 shared[];
  const long long stride = by_columns ? transforms : 1, batch_stride = by_columns ? 1 : 512;
  const int first = 4 * blockIdx.x;
  float2 v[fft512_items];
  fft512_load(v, data + first * batch_stride, stride, batch_stride, transforms - first, shared);
  __syncthreads();
  fft512(v, shared);
  __syncthreads();
  fft512_store(v, data + first * batch_stride, stride, batch_stride, transforms - first, shared);
})";

HostArray transposed(const HostArray& matrix) {
  HostArray result = HostArray::zeros(matrix.dtype, {matrix.shape[1], matrix.shape[0]});
  for (int64_t k = 0; k < matrix.count(); ++k)
    result.set_bits(k % matrix.shape[1] * matrix.shape[0] + k / matrix.shape[1], matrix.bits(k));
  return result;
}

}  // namespace

TEST_SUITE("device functions") {
  TEST_CASE("the cases of device functions are right on the simulator") {
    REQUIRE(device_cases().size() == 7);
    for (const spec::Spec& spec : device_cases()) {
      const HostArray input = random_input(spec, 5);
      const device::Header header = device::generate_header(spec, Target::for_arch(90));
      check_result(spec, input, cli::simulate_wrapper(spec, header, input));
    }
  }

  TEST_CASE("a header includes nothing, and opens with its contract") {
    for (const spec::Spec& spec : assorted_specs()) {
      INFO(spec.name);
      const std::string text = header_text(spec);
      CHECK(text.find("#include") == std::string::npos);
      CHECK(text.starts_with("// " + spec.name + " "));
      for (const char* part : {"Callers: all", "Block: any shape", "Shared memory: ", "Barriers: "})
        CHECK(text.find(part) < text.find("#ifndef"));
    }
  }

  TEST_CASE("headers stand together under NVRTC, with no warning and no local memory (slow)") {
    const runtime::Binary binary = runtime::compile_with_nvrtc({all_in_one_file(), {}}, 75);
    CHECK(binary.warnings == "");
    CHECK(binary.resources.local_bytes == 0);
  }

  TEST_CASE("and under nvcc (slow)" * doctest::skip(std::system("command -v nvcc > /dev/null") != 0)) {
    const ScratchFolder folder;
    std::ofstream(folder / "all.cu") << all_in_one_file();
    CHECK(std::system(
              fmt::format("cd '{}' && nvcc -Werror all-warnings -ptx all.cu", folder.path()).c_str()) == 0);
  }

  TEST_CASE("the widest exchanges within a warp need no shared or local memory (slow)") {
    std::mt19937 random(4);
    for (const spec::Spec& spec :
         {exchange_spec(DType::float32, 32, 63, kStriped, kBlocked),
          exchange_spec(DType::float64, 32, 64, kBlocked, kStriped),
          exchange_spec(DType::uint8, 16, 24, kBlocked, random_layout(16, 24, random))}) {
      const runtime::Resources used =
          runtime::compile_with_nvrtc({header_text(spec) + cli::wrapper_kernel(spec).code}, 90).resources;
      CHECK(used.registers > 0);
      CHECK(used.local_bytes + used.static_shared_bytes == 0);
    }
  }

  TEST_CASE("the 2-D FFT example compiles (slow)") {
    runtime::Compiler compiler({.memory_only = true});
    const auto binary = runtime::compile_user_kernel(compiler, fft2d_example(), Target::for_arch(90)).binary;
    CHECK(binary->warnings == "");
    CHECK(binary->resources.local_bytes == 0);
  }
}

GPU_TEST_CASE_IN("gpu device functions", "exchanges are right, pasted into a hand-written kernel") {
  std::vector<spec::Spec> specs = assorted_specs();
  std::erase_if(specs,
                [](const spec::Spec& spec) { return std::holds_alternative<spec::BlockFft>(spec.body); });
  const auto source_of = [](const spec::Spec& spec) {
    const auto& exchange = std::get<spec::Exchange>(spec.body);
    return KernelSource{
        .code = header_text(spec) + fmt::format("using T = {};", device::cpp_type(exchange.dtype)) +
                kOwnExchangeKernel,
        .entry = "own",
        .options = {"-DFUNCTION=" + spec.name, "-DSHARED_BYTES=" + spec.name + "_shared_bytes",
                    fmt::format("-DITEMS={}", exchange.items),
                    fmt::format("-DTHREADS={}", exchange.threads)}};
  };
  const Context context({.memory_only = true});
  runtime::parallel_for(specs.size(), [&](size_t k) { (void)context.kernel(source_of(specs[k])); });
  for (const spec::Spec& spec : specs) {
    const int threads = std::get<spec::Exchange>(spec.body).threads;
    const unsigned block = std::max(threads, 64);
    const HostArray input = random_input(spec, 3 * block / threads);
    check_result(spec, input, launched_on(input, context.kernel(source_of(spec)), {3, {4, 2, block / 8}}));
  }
}

GPU_TEST_CASE_IN("gpu device functions",
                 "a block FFT takes rows and columns, pasted into a hand-written kernel") {
  const spec::Spec spec = block_fft_spec(DType::complex64, 512, 4, 0, false, "fft512");
  const Target target = runtime::Device::current()->target();
  const device::Header header = device::generate_header(spec, target);
  const Kernel kernel = Context({.memory_only = true})
                            .kernel({.code = header_text(spec, target) + kOwnFftKernel, .entry = "own"});
  const LaunchConfig config{3, {header.block_threads / 4U, 4}, static_cast<size_t>(header.shared_bytes)};
  const HostArray input = random_input(spec, 11);
  check_result(spec, input, launched_on(input, kernel, config, 11, false));
  check_result(spec, input, transposed(launched_on(transposed(input), kernel, config, 11, true)));
}

GPU_TEST_CASE_IN("gpu device functions", "the 2-D FFT example is right") {
  const Kernel kernel = Context({.memory_only = true}).kernel(fft2d_example());
  const HostArray input = reference::random_array(DType::complex64, {3, 128, 128}, 1);
  const HostArray output = launched_on(input, kernel, {3, 16U * kernel.constant("fft128_threads")});
  const spec::Spec spec = spec::parse(pipeline_of("3, 128, 128", "complex64", R"({"op": "fft2"})"));
  const reference::Comparison comparison =
      compare(reference::expect(std::get<spec::Pipeline>(spec.body), {reference::source_of(input)}), output);
  CHECK_MESSAGE(comparison.passed(), comparison.summary());
}

GPU_TEST_CASE_IN("gpu device functions", "random exchanges are right on the GPU") {
  std::mt19937 random(test_seed());
  std::vector<spec::Spec> specs;
  for (int trial = 0; trial < trial_count(Backend::gpu, 0, 140); ++trial) {
    const int threads = trial % 4 == 0 ? 32 * static_cast<int>(2 + random() % 15) : 2 << random() % 5;
    const int items = 1 + static_cast<int>(random() % (trial % 3 == 0 ? 12 : 40));
    std::array<std::string, 2> layouts{trial % 3 == 0 ? random_layout(threads, items, random) : kStriped,
                                       kBlocked};
    std::ranges::shuffle(layouts, random);
    specs.push_back(
        exchange_spec(kDTypes[random() % kDTypes.size()].dtype, threads, items, layouts[0], layouts[1]));
  }
  check_on_gpu(specs);
}

GPU_TEST_CASE_IN("gpu device functions", "block FFTs of many lengths are right on the GPU") {
  std::vector<spec::Spec> specs;
  for (const int length : {1, 2, 7, 16, 37, 60, 67, 83, 128, 134, 243, 360, 1000, 1001, 1021, 2048, 4096}) {
    const int transforms = length < 200 ? 1 + length % 5 : 1;
    specs.push_back(block_fft_spec(DType::complex64, length, transforms));
    specs.push_back(block_fft_spec(DType::complex128, length, transforms, 0, true));
    specs.push_back(block_fft_spec(length % 3 == 0 ? DType::float64 : DType::float32, length, transforms));
    specs.push_back(
        block_fft_spec(length % 3 == 1 ? DType::float64 : DType::float32, length, transforms, 0, true));
  }
  specs.push_back(block_fft_spec(DType::complex64, 8192));
  check_on_gpu(specs);
}

}  // namespace heddle::test
