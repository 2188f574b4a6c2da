// The runtime on a real GPU: graphs, streams, contexts, bundles, and the CUDA runtime API.
#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <numbers>
#include <numeric>

#include "cache/files.hpp"
#include "cache/finally.hpp"
#include "runtime/compile/encoding.hpp"
#include "runtime/compile/nvrtc_file.hpp"
#include "runtime/gpu/capture.hpp"
#include "runtime/parallel.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/support/captured_graph.hpp"
#include "tests/support/files.hpp"

namespace heddle::runtime {
namespace {

using Floats = std::vector<float>;
using test::plan_rows;

constexpr int kBatch = 37;
constexpr int kRowFloats = kBatch * 16 * 2;

Floats ramp(size_t count) {
  Floats values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * i % 29) - 14;
  return values;
}

/// Floats on the GPU, `skew` bytes past an aligned address.
struct OnGpu {
  explicit OnGpu(const Floats& values, const std::shared_ptr<Device>& device = Device::current(),
                 size_t skew_bytes = 0)
      : buffer(4 * values.size() + skew_bytes, device), skew(skew_bytes) {
    buffer.upload(values.data(), 4 * values.size(), skew);
  }

  [[nodiscard]] void* data() const { return buffer.data() + skew; }
  [[nodiscard]] Floats read(CUstream stream) const {
    Floats values((buffer.size() - skew) / 4);
    buffer.download(values.data(), 4 * values.size(), skew, stream);
    return values;
  }

  DeviceBuffer buffer;
  size_t skew;
};

/// The arrays of one launch of `hand_plan`, whose arithmetic on them is exact.
struct HandLaunch {
  HandLaunch(int count, int gain, const std::shared_ptr<Device>& device = Device::current())
      : input(ramp(count), device), output(Floats(count), device), expected(ramp(count)) {
    arguments.input(input.data()).operand("h", input.data()).output(output.data());
    arguments.scalar("gain", gain).size("n", count);
    for (int i = 0; i < count; ++i) {
      expected[i] = 2 * expected[i] * static_cast<float>(gain) + static_cast<float>(i % 4 + i % 4 * (i % 4));
    }
  }

  OnGpu input;
  OnGpu output;
  Floats expected;
  Arguments arguments;
};

/// Whether `found` holds the transforms of the rows of `ramp`.
bool are_transforms(const Floats& found) {
  const Floats input = ramp(kRowFloats);
  for (int i = 0; i < kRowFloats / 2; ++i) {
    std::complex<double> sum;
    for (int j = 0; j < 16; ++j) {
      const float* point = &input[2 * (i / 16 * 16 + j)];
      sum += std::complex<double>(point[0], point[1]) * std::polar(1.0, -std::numbers::pi / 8 * j * (i % 16));
    }
    if (!(std::abs(sum - std::complex<double>(found[2 * i], found[2 * i + 1])) < 1e-3)) return false;
  }
  return true;
}

struct RowsLaunch {
  explicit RowsLaunch(size_t skew = 0)
      : input(ramp(kRowFloats), Device::current(), skew), output(Floats(kRowFloats)) {
    arguments.input(input.data()).output(output.data()).size("batch", kBatch);
  }

  OnGpu input;
  OnGpu output;
  Arguments arguments;
};

bool transforms_rows(const Context& context, size_t skew = 0) {
  const RowsLaunch rows(skew);
  plan_rows(context).launch(rows.arguments);
  return are_transforms(rows.output.read(nullptr));
}

bool gathers(const Context& context) {
  const Floats values = ramp(256);
  const OnGpu input(values);
  const OnGpu output{Floats(256)};
  context.kernel(test::gather_source()).launch({2, 32}, input.data(), output.data(), 2.0F);
  Floats expected(256);
  for (int i = 0; i < 256; ++i) expected[i] = 2 * values[i / 128 * 128 + i % 32 * 4 + i % 128 / 32];
  return output.read(nullptr) == expected;
}

void check_bundle_runs(const std::string& bundle) {
  const Context context = test::context_with(bundle);
  CHECK(transforms_rows(context));
  CHECK(transforms_rows(context, 8));
  CHECK(gathers(context));
}

/// The graph must do all of the work, each time that it is launched.
void check_captured(const std::function<void(CUstream)>& enqueue, const OnGpu& output,
                    const std::function<bool(const Floats&)>& is_right) {
  const DeviceStream stream;
  const auto graph = test::captured_graph(stream.get(), [&] { enqueue(stream.get()); });
  CHECK(!is_right(output.read(stream.get())));
  for (int replay = 0; replay < 2; ++replay) {
    test::hand_plan();  // It would take the place of any code and tables that the graph had let go.
    output.buffer.fill(0xff, stream.get());
    REQUIRE(driver().cuGraphLaunch(graph.get(), stream.get()) == CUDA_SUCCESS);
    CHECK(is_right(output.read(stream.get())));
  }
}

/// Calls a function of one of CUDA's libraries by name, so that the tests link neither.
template <class... Values>
int call_in(void* library, const char* name, Values... values) {
  REQUIRE(library != nullptr);
  void* function = dlsym(library, name);
  REQUIRE_MESSAGE(function != nullptr, std::string(name));
  return reinterpret_cast<int (*)(Values...)>(function)(values...);
}

void* open_cudart() {
  const std::string name = fmt::format("libcudart.so.{}", CUDA_VERSION / 1000);
  const std::string& nvrtc = nvrtc_file().path;
  void* beside_nvrtc = dlopen((nvrtc.substr(0, nvrtc.rfind('/') + 1) + name).c_str(), RTLD_NOW);
  return beside_nvrtc != nullptr ? beside_nvrtc : dlopen(name.c_str(), RTLD_NOW);
}

/// Heddle's only part in it is the plan and its launch.
bool transforms_beside_cudart(void* cudart, const std::function<Plan()>& make_plan) {
  constexpr int kToDevice = 1;
  constexpr int kToHost = 2;
  constexpr size_t kBytes = 4 * kRowFloats;
  Floats values = ramp(kRowFloats);
  void* input = nullptr;
  void* output = nullptr;
  Stream stream = nullptr;
  REQUIRE(call_in(cudart, "cudaMalloc", &input, kBytes) == 0);
  REQUIRE(call_in(cudart, "cudaMalloc", &output, kBytes) == 0);
  REQUIRE(call_in(cudart, "cudaStreamCreate", &stream) == 0);
  REQUIRE(call_in(cudart, "cudaMemcpyAsync", input, values.data(), kBytes, kToDevice, stream) == 0);
  make_plan().launch(Arguments().input(input).output(output).size("batch", kBatch), stream);
  REQUIRE(call_in(cudart, "cudaMemcpyAsync", values.data(), output, kBytes, kToHost, stream) == 0);
  REQUIRE(call_in(cudart, "cudaStreamSynchronize", stream) == 0);
  CHECK(call_in(cudart, "cudaGetLastError") == 0);
  return are_transforms(values);
}

/// Resident host memory, and the GPU's memory that is in use.
std::pair<int64_t, int64_t> bytes_in_use() {
  size_t free = 0;
  size_t total = 0;
  check(driver().cuCtxSynchronize(), "waiting");
  check(driver().cuMemGetInfo(&free, &total), "asking about memory");
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return {pages * sysconf(_SC_PAGESIZE), total - free};
}

/// Made before anything else in the program, and so destroyed after the driver has shut down.
std::vector<Plan> plans_at_exit __attribute__((init_priority(101)));

TEST_SUITE("gpu" * doctest::skip(!has_gpu())) {
  TEST_CASE("runtime: a plan's first launch is captured in a graph") {
    const Context context({.memory_only = true});
    const Plan generated = plan_rows(context);
    const RowsLaunch rows;
    check_captured([&](CUstream stream) { generated.launch(rows.arguments, stream); }, rows.output,
                   are_transforms);
    for (const bool pooled : {false, true}) {
      CAPTURE(pooled);
      const Plan plan = test::hand_plan();
      HandLaunch hand(1000, 3);
      const DeviceBuffer workspace(plan.workspace_bytes({{"n", 1000}}));
      if (!pooled) hand.arguments.workspace(workspace.data(), workspace.size());
      check_captured([&](CUstream stream) { plan.launch(hand.arguments, stream); }, hand.output,
                     [&](const Floats& found) { return found == hand.expected; });
    }
  }

  TEST_CASE("runtime: a plan or its generic variant is made during a capture") {
    const Context context({.memory_only = true});
    const RowsLaunch rows(8);
    check_captured([&](CUstream stream) { plan_rows(context).launch(rows.arguments, stream); }, rows.output,
                   are_transforms);
    const Plan plan = test::hand_plan();
    const HandLaunch hand(999, 3);
    check_captured([&](CUstream stream) { plan.launch(hand.arguments, stream); }, hand.output,
                   [&](const Floats& found) { return found == hand.expected; });
  }

  TEST_CASE("runtime: a graph outlives the plans and kernels that it captured") {
    for (const int count : {1000, 999}) {
      const HandLaunch hand(count, 3);
      check_captured([&](CUstream stream) { test::hand_plan().launch(hand.arguments, stream); }, hand.output,
                     [&](const Floats& found) { return found == hand.expected; });
    }
    const OnGpu output{Floats(32)};
    const KernelSource source{"__global__ void fill(float* out) { out[threadIdx.x] = 7; }", "fill"};
    const auto enqueue = [&](CUstream stream) {
      Context({.memory_only = true}).kernel(source).launch({1, 32, 0, stream}, output.data());
    };
    check_captured(enqueue, output, [](const Floats& found) { return found == Floats(32, 7); });
  }

  TEST_CASE("runtime: what a graph kept is released after the graph") {
    const DeviceStream stream;
    std::weak_ptr<int> watched;
    auto graph = test::captured_graph(stream.get(), [&] {
      const auto resources = std::make_shared<int>();
      watched = resources;
      share_with_capture(stream.get(), resources);
    });
    release_after_captures();
    CHECK(!watched.expired());
    graph.reset();
    for (int waits = 0; !watched.expired() && waits < 10000; ++waits) {  // The driver's thread may be late.
      usleep(1000);
      release_after_captures();
    }
    CHECK(watched.expired());
  }

  TEST_CASE("runtime: the driver has every function, in the version that is asked for") {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    bind_driver([](const char* name, void** address, int version, cuuint64_t flags) {
      const int result = call_in(library, "cuGetProcAddress", name, address, version, flags);
      int supported = 0;
      driver().cuDriverGetVersion(&supported);
      CHECK_MESSAGE((version > supported || (result == 0 && *address != nullptr)), std::string(name));
      return static_cast<CUresult>(result);
    });
  }

  TEST_CASE("runtime: a pooled launch leaves another stream's capture alone") {
    const Plan plan = test::hand_plan();
    const HandLaunch captured(1000, 3);
    const HandLaunch beside(2000, 5);
    const DeviceStream other;
    const auto enqueue = [&](CUstream stream) {
      plan.launch(captured.arguments, stream);
      plan.launch(beside.arguments, other.get());
    };
    check_captured(enqueue, captured.output, [&](const Floats& found) { return found == captured.expected; });
    CHECK((beside.output.read(other.get()) == beside.expected));
  }

  TEST_CASE("runtime: many threads and streams launch one plan at once") {
    constexpr int kThreads = 8;
    constexpr int kLaunches = 16;
    const std::shared_ptr<Device> device = Device::current();
    const Plan plan = test::hand_plan(device);
    std::atomic<int> ready = 0;
    std::atomic<int> right = 0;
    const auto work = [&](size_t thread) {
      const DeviceStream stream(device);
      const DeviceBuffer workspace(plan.workspace_bytes({{"n", 1 << 19}}), device);
      std::vector<HandLaunch> launches;
      for (int i = 0; i < kLaunches; ++i) {
        launches.emplace_back((1 << 18) + i, static_cast<int>(thread) * kLaunches + i, device);
        if (thread % 2 == 0) launches.back().arguments.workspace(workspace.data(), workspace.size());
      }
      // The threads start together, but never wait for ever on one that failed.
      ++ready;
      for (int waits = 0; ready < kThreads && waits < 20000; ++waits) usleep(100);
      for (int round = 0; round < 8; ++round) {
        for (const HandLaunch& hand : launches) plan.launch(hand.arguments, stream.get());
      }
      for (const HandLaunch& hand : launches)
        right += hand.output.read(stream.get()) == hand.expected ? 1 : 0;
    };
    parallel_for(kThreads, work, kThreads);
    CHECK(right == kThreads * kLaunches);
  }

  TEST_CASE("runtime: kernels whose blocks wait for each other share the GPU, and replay in a graph") {
    constexpr int kSide = 512;
    constexpr int kImages = 48;
    const Plan plan = Context({.memory_only = true})
                          .plan(Pipeline({"batch", kSide, kSide}, DType::complex64).op("fft2").op("ifft2"));
    const Floats values = ramp(2 * kImages * kSide * kSide);
    const auto is_input = [&](const Floats& found) {
      return std::ranges::equal(found, values, [](float a, float b) { return std::abs(a - b) < 1e-3F; });
    };
    const OnGpu input(values);
    const Floats zeros(values.size());
    const std::array outputs{OnGpu(zeros), OnGpu(zeros), OnGpu(zeros), OnGpu(zeros)};
    const auto launch = [&](size_t i, CUstream stream) {
      plan.launch(Arguments().input(input.data()).output(outputs[i].data()).size("batch", kImages), stream);
    };
    check_captured([&](CUstream stream) { launch(3, stream); }, outputs[3], is_input);
    const std::vector<DeviceStream> streams(3);
    for (size_t i = 0; i < 30; ++i) launch(i % 3, streams[i % 3].get());
    for (size_t i = 0; i < 3; ++i) CHECK(is_input(outputs[i].read(streams[i].get())));
  }

  TEST_CASE("runtime: a plan may be dropped while its launches are in flight") {
    const DeviceStream stream;
    const HandLaunch hand(1 << 22, 3);
    {
      const Plan plan = test::hand_plan();
      for (int i = 0; i < 200; ++i) plan.launch(hand.arguments, stream.get());
    }
    CHECK((hand.output.read(stream.get()) == hand.expected));
  }

  TEST_CASE("runtime: after a context reset an old plan fails clearly and a new one works") {
    if (test::fresh_process_note() == nullptr) {
      CHECK(test::rerun_in_fresh_process() == 0);
      return;
    }
    const Context context({.memory_only = true});
    const Plan old = test::hand_plan();
    const HandLaunch before(1000, 3);
    old.launch(before.arguments);
    CHECK(transforms_rows(context));
    REQUIRE(driver().cuDevicePrimaryCtxReset(Device::current()->handle()) == CUDA_SUCCESS);
    CHECK_REFUSED(driver, old.launch(before.arguments), "has been reset");
    CHECK(transforms_rows(context));
    CHECK(context.statistics().programs_generated == 1);
    CHECK_REFUSED(driver, old.launch(before.arguments), "has been reset");
    const Plan fresh = test::hand_plan();
    const HandLaunch after(1000, 5);
    fresh.launch(after.arguments);
    CHECK((after.output.read(nullptr) == after.expected));
  }

  TEST_CASE("runtime: a plan is made in the caller's own context") {
    void* cuda = dlopen("libcuda.so.1", RTLD_NOW);
    const Context context({.memory_only = true});
    const Plan primary = plan_rows(context);
    const RowsLaunch rows;
    CUcontext own = nullptr;
    REQUIRE(call_in(cuda, "cuCtxCreate_v2", &own, 0U, Device::current()->handle()) == 0);
    const Plan plan = plan_rows(context);
    CHECK(transforms_rows(context));
    primary.launch(rows.arguments);
    CUcontext current = nullptr;
    driver().cuCtxGetCurrent(&current);
    CHECK(current == own);
    REQUIRE(call_in(cuda, "cuCtxDestroy_v2", own) == 0);
    CHECK(are_transforms(rows.output.read(nullptr)));
    CHECK_REFUSED(driver, plan.launch(rows.arguments), "or was destroyed");
  }

  TEST_CASE("runtime: plans work beside the CUDA runtime API") {
    const char* first = test::fresh_process_note();
    if (first == nullptr) {
      CHECK(test::rerun_in_fresh_process("cudart") == 0);
      CHECK(test::rerun_in_fresh_process("heddle") == 0);
      return;
    }
    void* cudart = open_cudart();
    const Context context({.memory_only = true});
    const auto make_plan = [&] { return plan_rows(context); };
    if (first == std::string("heddle")) make_plan();
    CHECK(transforms_beside_cudart(cudart, make_plan));
    REQUIRE(call_in(cudart, "cudaDeviceReset") == 0);
    if (first == std::string("heddle")) make_plan();
    CHECK(transforms_beside_cudart(cudart, make_plan));
  }

  TEST_CASE("runtime: a process exits with live plans and work in flight") {
    if (test::fresh_process_note() == nullptr) {
      CHECK(test::rerun_in_fresh_process() == 0);
      return;
    }
    static const HandLaunch hand(1 << 20, 3);
    plans_at_exit = {test::hand_plan(), plan_rows(Context({.memory_only = true}))};
    for (int i = 0; i < 100; ++i) CHECK_NOTHROW(plans_at_exit[0].launch(hand.arguments));
  }

  TEST_CASE("runtime: a user's kernel calls an exchange") { CHECK(gathers(Context({.memory_only = true}))); }

  TEST_CASE("runtime: bundles run from cubins and from PTX with NVRTC hidden") {
    if (const char* folder = test::fresh_process_note()) {
      CHECK_REFUSED(no_compiler, plan_rows(Context({.memory_only = true})), "no NVRTC");
      for (const char* name : {"/native", "/foreign"})
        check_bundle_runs(cache::read_file(folder + std::string(name)));
      CHECK(!test::is_loaded("libnvrtc"));
      return;
    }
    const test::ScratchFolder scratch;
    const int arch = Device::current()->arch();
    cache::write_file_atomically(scratch / "native", test::small_bundle(arch));
    cache::write_file_atomically(scratch / "foreign", test::small_bundle(arch / 10 == 8 ? 90 : 80));
    const test::ScopedVariable hidden("HEDDLE_NVRTC", (scratch / "hidden").c_str());
    CHECK(test::rerun_in_fresh_process(scratch.path()) == 0);
  }

  TEST_CASE("runtime: the bundle of each format version gives right results") {
    for (int version = 1; version <= kEncodingVersion; ++version) {
      check_bundle_runs(test::read_repository_file(fmt::format("tests/data/bundles/v{}.bundle", version)));
    }
  }

  TEST_CASE("runtime: a plan may be dropped while its launch is still queued") {
    const Kernel delay = Context({.memory_only = true})
                             .kernel({.code = R"(
__global__ void delay() {
  for (const long long start = clock64(); clock64() - start < 4000000;) {}
})",
                                      .entry = "delay"});
    const HandLaunch hand(1000, 3);
    for (int turn = 0; turn < 100; ++turn) {
      const Plan plan = test::hand_plan();
      delay.launch({1, 32});
      plan.launch(hand.arguments);
    }
    CHECK((hand.output.read(nullptr) == hand.expected));
  }

  TEST_CASE("runtime: making and dropping 10000 plans leaves host and GPU memory flat") {
    const Context context({.memory_only = true, .memory_limit_bytes = 16 << 20});
    const RowsLaunch rows;
    const HandLaunch hand(1000, 3);
    const auto make = [&](int first, int end) {
      for (int remark = first; remark < end; ++remark) {
        if (remark % 200 == 0) {
          test::hand_plan().launch(hand.arguments);  // With tables, a setup launch and a pool.
        } else {
          plan_rows(context, 16, remark).launch(rows.arguments);
        }
      }
      return bytes_in_use();
    };
    const auto before = make(0, 500);
    const auto after = make(500, 10500);
    MESSAGE(fmt::format("growth: host {} bytes, GPU {} bytes", after.first - before.first,
                        after.second - before.second));
    CHECK(after.first - before.first <= 4 << 20);
    CHECK(after.second - before.second <= 2 << 20);
    CHECK(are_transforms(rows.output.read(nullptr)));
    CHECK((hand.output.read(nullptr) == hand.expected));
  }
}

}  // namespace
}  // namespace heddle::runtime
