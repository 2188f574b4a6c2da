// Kernels of a user's own, against the mock driver.
#include <bit>

#include "tests/runtime/fixtures.hpp"
#include "tests/support/captured_graph.hpp"

namespace heddle::runtime {
namespace {

using test::gather_source;
using test::Mocked;

Kernel kernel_of(const KernelSource& source) { return Context({.memory_only = true}).kernel(source); }

TEST_SUITE("runtime") {
  TEST_CASE_FIXTURE(Mocked, "a user's kernel is launched with its arguments") {
    struct Pair {
      double first;
      int second;
    };
    const Kernel kernel = kernel_of({.code = R"(
      struct Pair { double first; int second; };
      namespace app {
      template <int N>
      __global__ void fill(float* out, short count, float value, Pair pair) { out[count] = value + pair.second * N * SCALE; }
      })",
                                     .entry = "app::fill<3>",
                                     .options = {"-DSCALE=2"}});
    cuda.parameter_bytes["_ZN3app4fillILi3EEEvPfsf4Pair"] = {8, 2, 4, 8};
    void* const out = pointer_to(4096);
    const DeviceStream stream;
    kernel.launch({.grid = 5, .block = 64, .shared_bytes = 100 << 10, .stream = stream.get()}, out, short{7},
                  1.5F, Pair{2});
    REQUIRE(cuda.launches.size() == 1);
    const test::MockLaunch launch = cuda.launches[0];
    CHECK((launch.blocks == 5 && launch.threads == 64 && launch.shared_bytes == 100 << 10 &&
           launch.stream == stream.get()));
    CHECK(launch.arguments ==
          std::vector<uint64_t>{4096, 7, std::bit_cast<uint32_t>(1.5F), std::bit_cast<uint64_t>(2.0)});

    const auto with = [&](auto... values) { kernel.launch({1, 32}, values...); };
    CHECK_REFUSED(invalid_argument, with(out), "app::fill<3>: it takes 4 arguments, not 1");
    CHECK_REFUSED(invalid_argument, with(out, 7, 1.5F, Pair{}), "argument 2 is an integer of 4 bytes");
    CHECK_REFUSED(invalid_argument, with(out, short{7}, 1.5, Pair{}),
                  "argument 3 is a floating-point number of 8");
    CHECK_REFUSED(invalid_argument, with(out, short{7}, 1, Pair{}),
                  "takes a floating-point number of 4 bytes");
    CHECK_REFUSED(invalid_argument, with(1.5, short{7}, 1.5F, Pair{}), "takes a pointer or an integer");
    CHECK_REFUSED(invalid_argument, with(out, short{7}, 1.5F, 2.0), "takes a value of 16 bytes");
    const auto shaped = [&](const LaunchConfig& config) {
      kernel.launch(config, out, short{7}, 1.5F, Pair{});
    };
    CHECK_REFUSED(invalid_argument, shaped({1, {64, 32}}), "a block has 2048 threads");
    CHECK_REFUSED(invalid_argument, shaped({{1, 65536}, 32}), "a grid is at most");
    CHECK_REFUSED(invalid_argument, shaped({1, 32, 1 << 20}), "dynamic shared memory");
    shaped({0, 32});
    CHECK(cuda.launches.size() == 1);
  }

  TEST_CASE_FIXTURE(Mocked,
                    "a user's kernel lives as long as its graph, and runs in the current green context") {
    const KernelSource source{"__global__ void f() {}", "f"};
    const DeviceStream stream;
    const auto enqueue = [&] { kernel_of(source).launch({.stream = stream.get()}); };
    auto graph = test::captured_graph(stream.get(), enqueue);
    const Kernel kernel = kernel_of(source);
    CHECK(driver().cuGraphLaunch(graph.get(), stream.get()) == CUDA_SUCCESS);
    graph.reset();
    driver().cuCtxPushCurrent(cuda.create_green_context(0));
    kernel.launch({});
    CHECK(cuda.launches.back().green);
  }

  TEST_CASE("parameters are read from the PTX of every architecture") {
    using Kind = KernelArgument::Kind;
    Compiler compiler({.memory_only = true});
    for (const int arch : {75, 90, 120}) {
      const auto binary =
          compile_user_kernel(compiler, {"__global__ void f(int*, char, float, double, float2) {}", "f"},
                              Target::for_arch(arch))
              .binary;
      std::vector<std::pair<size_t, Kind>> found;
      for (const KernelParameter& parameter : parameters_of(binary->ptx, binary->symbol)) {
        found.emplace_back(parameter.bytes, parameter.kind);
      }
      CHECK(found == decltype(found){{8, Kind::integer},
                                     {1, Kind::integer},
                                     {4, Kind::floating},
                                     {8, Kind::floating},
                                     {8, Kind::other}});
    }
  }

  TEST_CASE_FIXTURE(Mocked, "a user's kernel calls device functions, and goes through the cache") {
    const test::ScratchFolder scratch;
    KernelSource source = gather_source();
    source.specs.push_back(Spec::from_text(
        R"({"kind": "block_fft", "name": "fft64", "dtype": "complex64", "length": 64, "items": 8})"));
    const Context cold({.cache_dir = scratch.path()});
    const Kernel kernel = cold.kernel(source);
    CHECK((kernel.constant("fft64_threads") == 8 && kernel.constant("fft64_items") == 8));
    CHECK_REFUSED(invalid_argument, kernel.constant("fft64_thread"), "fft64_threads");
    const Context warm({.cache_dir = scratch.path()});
    CHECK(warm.kernel(source).constant("fft64_shared_bytes") == kernel.constant("fft64_shared_bytes"));
    CHECK((cold.statistics().kernels_compiled == 1 && warm.statistics().kernels_compiled == 0));
  }

  TEST_CASE_FIXTURE(Mocked, "a compile error points at the user's own line") {
    KernelSource source = gather_source();
    source.file_name = "my \"own\".cu";
    source.code += "\nint oops = nothing;";
    CHECK_REFUSED(compile_failed, kernel_of(source), "my \"own\".cu(8): error: identifier \"nothing\"");
  }

  TEST_CASE_FIXTURE(Mocked, "a wrong kernel source is refused") {
    const std::string code = "__global__ void f() {}\n__device__ int g;";
    const Spec exchange = gather_source().specs[0];
    CHECK_REFUSED(invalid_argument, kernel_of({code, ""}), "needs an entry");
    CHECK_REFUSED(compile_failed, kernel_of({code, "missing"}), "\"missing\" is undefined");
    CHECK_REFUSED(invalid_argument, kernel_of({code, "&g"}), "no __global__ function");
    CHECK_REFUSED(invalid_argument, kernel_of({code, "f", {exchange, exchange}}), "two specs are named");
    CHECK_REFUSED(invalid_spec, kernel_of({code, "f", {Pipeline({4}, DType::int8).op("fft")}}), "only views");
    CHECK_REFUSED(invalid_argument, kernel_of({.code = code, .entry = "f", .options = {"-Iinclude"}}),
                  "reads files");
    CHECK_REFUSED(invalid_argument, kernel_of({"# include \"/app/own.h\"\n" + code, "f"}), "includes a file");
  }
}

}  // namespace
}  // namespace heddle::runtime
