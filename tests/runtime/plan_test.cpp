// The launcher, against the mock driver.
#include <bit>
#include <thread>

#include "runtime/parallel.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/support/captured_graph.hpp"

namespace heddle::runtime {
namespace {

using test::hand_plan;
using test::Mocked;

constexpr CUdeviceptr kInput = CUdeviceptr{1} << 40;
constexpr CUdeviceptr kOperand = 2 * kInput;
constexpr CUdeviceptr kOutput = 3 * kInput;
constexpr CUdeviceptr kWorkspace = 4 * kInput;

Arguments arguments_for(int64_t n) {
  Arguments arguments;
  arguments.input(pointer_to(kInput)).operand("h", pointer_to(kOperand)).output(pointer_to(kOutput));
  return arguments.scalar("gain", 1.5).size("n", n);
}

ProgramSource with_clusters(int blocks) {
  return [blocks](Variant variant) {
    CompiledProgram program = test::hand_program(variant);
    program.recipe.launches[1].cluster_blocks = blocks;
    return program;
  };
}

Plan plan_from(std::vector<ProgramSource> sources) {
  return Access::plan(std::make_shared<PlanState>(test::hand_spec(), std::move(sources), Device::current()));
}

TEST_SUITE("runtime") {
  TEST_CASE_FIXTURE(Mocked, "a launch passes what the recipe says") {
    const Plan plan = hand_plan();
    REQUIRE(cuda.launches.size() == 1);
    const test::MockLaunch setup = cuda.launches[0];
    CHECK(setup.entry == "fill");
    CHECK(plan.kernel_count() == 2);
    CHECK(plan.output_dtype() == DType::float32);
    CHECK(plan.output_shape({{"n", 200}}) == std::vector<int64_t>{200});
    CHECK(plan.workspace_bytes({{"n", 200}}) == 816);

    const DeviceStream stream;
    plan.launch(arguments_for(200).workspace(pointer_to(kWorkspace), 816), stream.get());
    REQUIRE(cuda.launches.size() == 3);
    const test::MockLaunch& first = cuda.launches[1];
    const test::MockLaunch& second = cuda.launches[2];
    CHECK((first.entry == "first" && first.blocks == 4 && first.threads == 64 && !first.from_ptx));
    CHECK((first.stream == stream.get() && second.stream == stream.get() && second.shared_bytes == 64 << 10));
    CHECK(first.arguments ==
          std::vector<uint64_t>{kInput, kOperand, kWorkspace + 16, 200, std::bit_cast<uint32_t>(1.5F)});
    CHECK(static_cast<const float*>(pointer_to(second.arguments[1]))[3] == 3);
    CHECK((second.arguments[2] == setup.arguments[0] && second.arguments[3] == kOutput));
    CHECK(cuda.pool_allocations == 0);
  }

  TEST_CASE_FIXTURE(Mocked,
                    "only a kernel that waits is started early, and only by a driver that can capture that") {
    const auto second_waits = [](Variant variant) {
      CompiledProgram program = test::hand_program(variant);
      program.recipe.launches[1].starts_early = true;
      cache::Writer stored;
      write_program(stored, program);
      cache::Reader in(stored.bytes());
      return read_program(in);
    };
    for (const int version : {12020, 12030}) {
      cuda.driver_version = version;
      plan_from({second_waits}).launch(arguments_for(200));
      CHECK(!cuda.launches.end()[-2].starts_early);
      CHECK(cuda.launches.back().starts_early == (version == 12030));
    }
  }

  TEST_CASE_FIXTURE(Mocked, "a kernel with no blocks is neither launched nor counted") {
    const ProgramSource source = [](Variant variant) {
      CompiledProgram program = test::hand_program(variant);
      program.recipe.launches[0].blocks = floor_div(Size::named("n"), Size(100));
      return program;
    };
    const Plan plan = plan_from({source});
    CHECK(plan.kernel_count() == 2);
    for (const auto& [n, kernels] : {std::pair{0, 0}, {8, 1}, {200, 2}}) {
      cuda.launches.clear();
      plan.launch(arguments_for(n));
      CHECK(std::ssize(cuda.launches) == kernels);
      CHECK(plan.kernel_count({{"n", n}}) == kernels);
    }
  }

  TEST_CASE_FIXTURE(Mocked, "a launch that misses a requirement gets the generic variant") {
    const Plan plan = hand_plan();
    const auto threads_for = [&](const Arguments& arguments) {
      plan.launch(arguments);
      return cuda.launches.back().threads;
    };
    CHECK(threads_for(arguments_for(8)) == 64);
    CHECK(cuda.modules == 3);
    CHECK(threads_for(arguments_for(7)) == 32);
    CHECK(threads_for(arguments_for(1 << 21)) == 32);
    CHECK(threads_for(arguments_for(8).input(pointer_to(kInput + 4))) == 32);
    CHECK(threads_for(arguments_for(8).output(pointer_to(kOutput + 8))) == 32);
    CHECK(threads_for(arguments_for(8).operand("h", pointer_to(kOperand + 4))) == 32);
    CHECK(threads_for(arguments_for(8)) == 64);
    CHECK(cuda.modules == 6);
    for (int n = 1; n < 100; ++n) CHECK(threads_for(arguments_for(n)) == (n % 4 == 0 ? 64 : 32));
  }

  TEST_CASE_FIXTURE(Mocked, "wrong arguments are refused with nothing launched") {
    const Plan plan = hand_plan();
    Access::state(plan).prepare_generic();
    cuda.launches.clear();
    const auto bare = [] { return Arguments().input(pointer_to(kInput)).output(pointer_to(kOutput)); };
    const auto workspace = [](CUdeviceptr at, size_t bytes) {
      return arguments_for(8).workspace(pointer_to(at), bytes);
    };
    const std::vector<std::pair<Arguments, std::string>> wrong{
        {bare().scalar("gain", 1).size("n", 8), "operand 'h' is missing"},
        {bare().operand("h", pointer_to(kOperand)).size("n", 8), "scalar 'gain' is missing"},
        {bare().operand("h", pointer_to(kOperand)).scalar("gain", 1), "size 'n' is missing"},
        {arguments_for(8).operand("g", nullptr), "no operand 'g'"},
        {arguments_for(8).scalar("loss", 1), "no scalar 'loss'"},
        {arguments_for(8).size("m", 1), "no size 'm'"},
        {arguments_for(8).scalar("gain", {1, 1}), "cannot take a complex value"},
        {arguments_for(8).input(nullptr), "the input is null"},
        {arguments_for(int64_t{1} << 19).output(pointer_to(kOperand + 1024)), "overlaps operand 'h'"},
        {workspace(kWorkspace, 47), "has 47 bytes, and this launch needs 48"},
        {workspace(kWorkspace + 8, 48), "not aligned to 16"},
        {workspace(0, 48), "workspace is null"},
        {workspace(kOutput + 16, 48), "workspace overlaps the output"},
        {workspace(kInput - 32, 48), "workspace overlaps the input"},
        {arguments_for(int64_t{1} << 37), "more than a grid holds"}};
    for (const auto& item : wrong) CHECK_REFUSED(invalid_argument, plan.launch(item.first), item.second);
    plan.launch(arguments_for(0).input(nullptr).output(nullptr));
    CHECK(cuda.launches.empty());
  }

  TEST_CASE_FIXTURE(Mocked, "the workspace comes from a pool unless the caller passes one") {
    {
      const Plan plan = hand_plan();
      const Plan other = hand_plan();
      const int allocations = cuda.allocations;
      plan.launch(arguments_for(8));
      CHECK((cuda.pools == 1 && cuda.pool_allocations == 1 && cuda.allocations == allocations));
      cuda.largest_allocation = 1000;
      CHECK_REFUSED(out_of_memory, plan.launch(arguments_for(1000)),
                    "a workspace of 4016 bytes does not fit");
    }
    CHECK(cuda.pools == 0);
    cuda.has_pools = false;
    CHECK_REFUSED(invalid_argument, hand_plan().launch(arguments_for(8)), "pass a workspace of 48 bytes");
    cuda.largest_allocation = 8;
    CHECK_REFUSED(out_of_memory, hand_plan(), "allocating 16 bytes");
  }

  TEST_CASE_FIXTURE(Mocked, "nothing that a plan does breaks a stream capture") {
    cuda.capturing = true;
    hand_plan().launch(arguments_for(7));
    CHECK(cuda.launches.back().entry == "second");
    CHECK_THROWS_AS(DeviceBuffer(1), Error);  // The mock does notice.
    cuda.misuses.pop_back();
  }

  TEST_CASE_FIXTURE(Mocked, "a workspace source serves what the arguments lack, ahead of the pool") {
    const Plan plan = plan_from({[](Variant variant) {
      CompiledProgram program = test::hand_program(variant);
      if (variant == Variant::generic) program.recipe.workspace_bytes = 4096;
      return program;
    }});
    PlanState& state = Access::state(plan);
    std::vector<size_t> asked;
    const auto workspace_of = [&](const Arguments& arguments, CUdeviceptr offered) {
      state.launch(arguments, nullptr, [&](size_t bytes) {
        asked.push_back(bytes);
        return pointer_to(offered);
      });
      return cuda.launches.back().arguments[0] - 16;
    };
    CHECK(workspace_of(arguments_for(8), kWorkspace) == kWorkspace);
    CHECK(workspace_of(arguments_for(8).workspace(pointer_to(kWorkspace), 48), 2 * kWorkspace) == kWorkspace);
    CHECK(workspace_of(arguments_for(7).workspace(pointer_to(kWorkspace), 48), 2 * kWorkspace) ==
          2 * kWorkspace);
    CHECK(asked == std::vector<size_t>{48, 4096});
    CHECK(cuda.pool_allocations == 0);
    workspace_of(arguments_for(8), 0);
    CHECK(cuda.pool_allocations == 1);
    CHECK((state.workspace_bytes(arguments_for(8)) == 48 && state.workspace_bytes(arguments_for(7)) == 4096));
  }

  TEST_CASE_FIXTURE(Mocked, "a graph keeps the code, tables and pool that it captured, and no longer") {
    const DeviceStream stream;
    for (const int n : {8, 7}) {  // For each variant.
      auto graph =
          test::captured_graph(stream.get(), [&] { hand_plan().launch(arguments_for(n), stream.get()); });
      auto other =
          test::captured_graph(stream.get(), [&] { hand_plan().launch(arguments_for(n), stream.get()); });
      hand_plan();
      CHECK((cuda.modules == 6 && cuda.allocations == 4 && cuda.pools == 1));
      other.reset();
      hand_plan();
      CHECK(driver().cuGraphLaunch(graph.get(), stream.get()) == CUDA_SUCCESS);
      CHECK((cuda.modules == 3 && cuda.allocations == 2 && cuda.pools == 1));
      graph.reset();
      hand_plan();
      CHECK(cuda.modules + cuda.allocations + cuda.pools == 0);
    }
  }

  TEST_CASE_FIXTURE(Mocked, "a plan that outlives its graphs is freed when it goes, and not by a launch") {
    const DeviceStream stream;
    const Plan plan = hand_plan();
    const auto enqueue = [&] { plan.launch(arguments_for(8), stream.get()); };
    test::captured_graph(stream.get(), enqueue);
    auto graph =
        test::captured_graph(stream.get(), [&] { hand_plan().launch(arguments_for(8), stream.get()); });
    graph.reset();
    const int blocking_calls = cuda.blocking_calls;
    enqueue();
    CHECK(cuda.blocking_calls == blocking_calls);
  }

  TEST_CASE_FIXTURE(Mocked, "the mock notices a graph whose code is gone") {
    const DeviceStream stream;
    const auto graph = test::captured_graph(stream.get(), [&] {
      const LoadedProgram program(test::hand_program(Variant::fast));
      program.launch(program.launches_for({{"n", 8}}).back(), {.outputs = {Bindings::Planes{}}},
                     stream.get());
    });
    CHECK(driver().cuGraphLaunch(graph.get(), stream.get()) != CUDA_SUCCESS);
    cuda.misuses.clear();
  }

  TEST_CASE_FIXTURE(Mocked, "a default stream is that of the current green context") {
    const Plan before = hand_plan();
    const Plan elsewhere = hand_plan(Device::primary(1));
    const DeviceStream whole;
    driver().cuCtxPushCurrent(cuda.create_green_context(0));
    const Plan within = hand_plan();
    const auto runs_green = [&](const Plan& plan, CUstream stream) {
      plan.launch(arguments_for(8), stream);
      return cuda.launches.back().green;
    };
    for (CUstream stream : {CUstream{}, CU_STREAM_LEGACY}) {
      CHECK((runs_green(before, stream) && runs_green(within, stream) && !runs_green(elsewhere, stream)));
    }
    CHECK(!runs_green(before, whole.get()));
    driver().cuCtxPopCurrent(nullptr);
    CHECK(!runs_green(within, nullptr));
    driver().cuDevicePrimaryCtxReset(0);
    Device::current();
    driver().cuCtxPushCurrent(cuda.create_green_context(0));
    CHECK_REFUSED(driver, before.launch(arguments_for(8)), "has been reset");
  }

  TEST_CASE_FIXTURE(Mocked, "a green stream that cannot hold the clusters gets a plan without them") {
    const Plan plan = plan_from({with_clusters(16), with_clusters(1)});
    CUstream green = nullptr;
    driver().cuCtxPushCurrent(cuda.create_green_context(0));
    driver().cuStreamCreate(&green, CU_STREAM_NON_BLOCKING);
    driver().cuCtxPopCurrent(nullptr);
    const auto tables_for = [&](int n, CUstream stream) {  // They tell the loaded programs apart.
      plan.launch(arguments_for(n), stream);
      return cuda.launches.back().arguments[1];
    };
    for (const int n : {8, 7}) {
      const uint64_t clustered = tables_for(n, nullptr);
      cuda.green_cluster_blocks = 16;
      CHECK(tables_for(n, green) == clustered);
      cuda.green_cluster_blocks = 8;
      CHECK(tables_for(n, green) != clustered);
      CHECK(tables_for(n, nullptr) == clustered);
    }
    cuda.launches.clear();
    CHECK_REFUSED(driver, plan_from({with_clusters(16)}).launch(arguments_for(8), green),
                  "cluster of 16 blocks");
    CHECK(cuda.launches.back().entry == "fill");
  }

  TEST_CASE_FIXTURE(Mocked, "a plan that is prepared in a green context loads nothing at a launch there") {
    Device::current();
    driver().cuCtxPushCurrent(cuda.create_green_context(0));
    const Plan plan = plan_from({with_clusters(16), with_clusters(1)});
    Access::state(plan).prepare_generic();
    const int blocking_calls = cuda.blocking_calls;
    for (const int n : {8, 7}) plan.launch(arguments_for(n));
    CHECK((cuda.launches.back().green && cuda.blocking_calls == blocking_calls));
  }

  TEST_CASE_FIXTURE(Mocked, "a GPU that cannot hold the clusters gets the next plan") {
    const auto cluster_blocks = [](std::vector<ProgramSource> sources) {
      return PlanState(test::hand_spec(), std::move(sources), Device::current())
          .fast()
          .recipe()
          .launches[1]
          .cluster_blocks;
    };
    CHECK(cluster_blocks({with_clusters(16), with_clusters(1)}) == 16);
    cuda.cluster_blocks = 8;
    CHECK(cluster_blocks({with_clusters(16), with_clusters(1)}) == 1);
    CHECK_REFUSED(driver, cluster_blocks({with_clusters(16)}), "cluster of 16 blocks");
  }

  TEST_CASE_FIXTURE(Mocked, "a cubin is preferred, and PTX serves a later GPU") {
    cuda.arch = 120;
    const LoadedProgram program(test::hand_program(Variant::fast, 90));
    CHECK(cuda.launches.at(0).from_ptx);
    CHECK((cubin_runs_on(80, 86) && !cubin_runs_on(86, 80) && !cubin_runs_on(86, 90)));
  }

  TEST_CASE_FIXTURE(Mocked,
                    "a plan runs on its own GPU from any thread, and leaves the current context alone") {
    const std::shared_ptr<Device> first = Device::current();
    const Plan plan = hand_plan(Device::primary(1));
    plan.launch(arguments_for(8));
    CHECK(cuda.launches.back().device == 1);
    CHECK(Device::current() == first);
    std::thread([&] { plan.launch(arguments_for(8)); }).join();
    CHECK(cuda.launches.size() == 5);
    CHECK_REFUSED(invalid_argument, Device::primary(2), "there is no GPU 2");
  }

  TEST_CASE_FIXTURE(Mocked, "a context of the caller's own is used only while it is current") {
    CUcontext own = cuda.create_context(1);
    driver().cuCtxSetCurrent(own);
    std::optional<Plan> plan = hand_plan();
    plan->launch(arguments_for(8));
    CHECK(cuda.launches.back().device == 1);
    driver().cuCtxSetCurrent(nullptr);
    CHECK_REFUSED(driver, plan->launch(arguments_for(8)), "is not current");
    plan.reset();
    CHECK(cuda.modules == 3);
    driver().cuCtxSetCurrent(own);
    Device::current();
    CHECK(cuda.modules == 0);
  }

  TEST_CASE_FIXTURE(Mocked, "after a reset an old plan fails clearly and a new one works") {
    const Plan old = hand_plan();
    driver().cuDevicePrimaryCtxReset(0);
    CHECK_REFUSED(driver, old.launch(arguments_for(8)), "has been reset");
    hand_plan().launch(arguments_for(8));
    CHECK_REFUSED(driver, old.launch(arguments_for(8)), "has been reset");
  }

  TEST_CASE_FIXTURE(Mocked, "a plan may outlive the driver") {
    const Plan plan = hand_plan();
    cuda.shut_down = true;
    CHECK_THROWS_AS(plan.launch(arguments_for(8)), Error);
  }

  TEST_CASE_FIXTURE(Mocked, "a GPU that is too old is named") {
    cuda.arch = 61;
    CHECK_REFUSED(no_gpu, Device::current(), "Mock is sm_61");
    CHECK_REFUSED(no_gpu, load_driver("libno-such-driver.so"), "the CUDA driver cannot be loaded");
    CHECK_REFUSED(no_gpu, load_driver("libc.so.6"), "the CUDA driver is too old");
  }

  TEST_CASE("a driver for CUDA 12.0 has every function but the one for green contexts") {
    static std::vector<std::string> missing;
    missing.clear();
    const Driver oldest = bind_driver([](const char* name, void**, int version, cuuint64_t flags) {
      CHECK(flags == CU_GET_PROC_ADDRESS_LEGACY_STREAM);
      if (version > 12000) missing.emplace_back(name);
      return CUDA_ERROR_INVALID_VALUE;
    });
    CHECK(missing == std::vector<std::string>{"cuStreamGetGreenCtx"});
    CHECK(oldest.cuStreamGetGreenCtx(nullptr, nullptr) == CUDA_ERROR_NOT_FOUND);
  }
}

TEST_SUITE("threads") {
  TEST_CASE_FIXTURE(Mocked, "threads launch one plan at once, with sizes of their own") {
    const Plan plan = hand_plan();
    parallel_for(
        400, [&](size_t i) { plan.launch(arguments_for(1 + static_cast<int64_t>(i % 40) * 9)); }, 8);
    CHECK(cuda.modules == 6);
    int right = 0;
    for (const test::MockLaunch& launch : cuda.launches) {
      if (launch.entry != "first") continue;
      const auto n = static_cast<int64_t>(launch.arguments[3]);
      right +=
          launch.threads == (n % 4 == 0 ? 64 : 32) && launch.blocks == ceil_div(n, launch.threads) ? 1 : 0;
    }
    CHECK(right == 400);
  }
}

}  // namespace
}  // namespace heddle::runtime
