// Launches with several outputs: binding by name, the checks on pointers, and the simulator's.
#include <doctest/doctest.h>

#include "generator/spec/parse.hpp"
#include "heddle/heddle.h"
#include "heddle/heddle.hpp"
#include "runtime/api/plan_state.hpp"
#include "runtime/compile/encoding.hpp"
#include "runtime/measure/problem.hpp"
#include "runtime/reference/memory.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/support/hand_program.hpp"
#include "tests/support/raw_ir.hpp"

namespace heddle::runtime {
namespace {

using test::Mocked;

/// Three outputs of int32, of which `sum` overwrites `total` and `twice` is twice as long.
Spec three_outputs() {
  return Pipeline({"n"}, DType::int32)
      .operand("total", {"n"}, DType::int32)
      .operand("unused", {"n"}, DType::int32)
      .op("map", {{"expr", "x + total"}, {"as", "sum"}})
      .op("map", {{"from", "input"}, {"expr", {"x", "x"}}, {"as", "twice"}})
      .output("twice", {{"dtype", DType::int32}})
      .output("sum", {{"dtype", DType::int32}, {"overwrites", "total"}})
      .output("input", {});
}

/// Its one launch takes the pointers of the operand `total` and of the outputs.
CompiledProgram program_of_three_outputs(Variant variant) {
  using Role = BufferArgument::Role;
  CompiledProgram program = test::hand_program(variant);
  program.recipe.launches.erase(program.recipe.launches.begin());
  for (int k = 0; k < 3; ++k) program.recipe.launches[0].arguments[k] = BufferArgument{Role::output, k};
  program.recipe.launches[0].arguments[3] = BufferArgument{Role::operand, 0};
  return program;
}

Plan plan_of_three_outputs() {
  const std::vector<ProgramSource> sources{program_of_three_outputs};
  return Access::plan(std::make_shared<PlanState>(parse(three_outputs()), sources, Device::current()));
}

void* megabyte(CUdeviceptr number, int bytes = 0) { return pointer_to((number << 20) + bytes); }

Arguments bound_but_for_total() {
  return Arguments()
      .input(megabyte(1))
      .output("input", megabyte(2))
      .output("twice", megabyte(3))
      .size("n", 64);
}

TEST_SUITE("runtime") {
  TEST_CASE_FIXTURE(Mocked, "outputs are described and bound by name") {
    const Plan plan = plan_of_three_outputs();
    CHECK(plan.output_names() == std::vector<std::string>{"input", "sum", "twice"});
    CHECK(plan.shape_of("twice", {{"n", 5}}) == std::vector<int64_t>{5, 2});
    CHECK(plan.dtype_of("sum") == DType::int32);
    CHECK_REFUSED(invalid_argument, (void)plan.output_dtype(), "say by name");
    CHECK_REFUSED(invalid_argument, (void)plan.dtype_of("total"),
                  "no output 'total', only 'input', 'sum' and 'twice'");
    CHECK(test::hand_plan().output_names() == std::vector<std::string>{"output"});

    for (const Arguments& arguments : {bound_but_for_total().operand("total", megabyte(4)),
                                       bound_but_for_total().output("sum", megabyte(4)),
                                       bound_but_for_total()
                                           .operand("total", megabyte(4))
                                           .output("sum", megabyte(4))
                                           .operand("unused", megabyte(1))}) {
      cuda.launches.clear();
      plan.launch(arguments);
      CHECK(cuda.launches.at(0).arguments == std::vector<uint64_t>{2 << 20, 4 << 20, 3 << 20, 4 << 20, 64});
    }
  }

  TEST_CASE_FIXTURE(Mocked, "outputs that are missing or overlap are refused with nothing launched") {
    const Plan plan = plan_of_three_outputs();
    cuda.launches.clear();
    const auto bound = [] { return bound_but_for_total().operand("total", megabyte(4)); };
    const std::vector<std::pair<Arguments, std::string>> wrong{
        {Arguments().input(megabyte(1)).operand("total", megabyte(4)).size("n", 64),
         "output 'input' is missing"},
        {bound_but_for_total(), "the pointer to output 'sum' is null"},
        {bound().output(megabyte(5)), "say by name"},
        {bound().output("thrice", megabyte(5)), "no output 'thrice'"},
        {bound().output("sum", megabyte(5)),
         "output 'sum' overwrites operand 'total', so they must be one pointer"},
        {bound().output("input", megabyte(3, 508)), "output 'twice' overlaps output 'input'"},
        {bound().output("twice", megabyte(1, -508)), "output 'twice' overlaps the input"},
        {bound().output("input", megabyte(4, 252)), "output 'input' overlaps operand 'total'"},
        {bound().input(megabyte(4)), "output 'sum' overlaps the input"},
        {bound().operand("unused", megabyte(3)), "output 'twice' overlaps operand 'unused'"},
        {bound().workspace(megabyte(3, 496), 4096), "the workspace overlaps output 'twice'"}};
    for (const auto& item : wrong) CHECK_REFUSED(invalid_argument, plan.launch(item.first), item.second);
    CHECK(cuda.launches.empty());
    CHECK_NOTHROW(plan.launch(bound().output("input", megabyte(3, 512))));
  }

  TEST_CASE_FIXTURE(Mocked, "the C API describes and binds an output by name") {
    const test::ScratchFolder folder;
    const test::ScopedVariable cache("HEDDLE_CACHE_DIR", (folder / "cache").c_str());
    heddle_context* context = nullptr;
    heddle_plan* plan = nullptr;
    heddle_arguments* arguments = nullptr;
    REQUIRE(heddle_context_create(nullptr, &context) == HEDDLE_OK);
    REQUIRE(heddle_plan_from_text(context, R"({"input": {"shape": [64, 2], "dtype": "int8"},
        "ops": [{"op": "transpose", "as": "turned"}], "outputs": {"turned": {"dtype": "int16"}}})",
                                  nullptr, &plan) == HEDDLE_OK);
    const char* text = nullptr;
    CHECK((heddle_plan_output_name(plan, 0, &text) == HEDDLE_OK && text == std::string("turned")));
    CHECK((heddle_plan_output_name(plan, 1, &text) == HEDDLE_OK && text == nullptr));
    CHECK((heddle_plan_dtype_of(plan, "turned", &text) == HEDDLE_OK && text == std::string("int16")));
    CHECK(heddle_plan_dtype_of(plan, "output", &text) == HEDDLE_INVALID_ARGUMENT);
    int rank = 0;
    std::array<int64_t, HEDDLE_MAX_RANK> extents{};
    CHECK(heddle_plan_shape_of(plan, "turned", nullptr, &rank, extents.data()) == HEDDLE_OK);
    CHECK((rank == 2 && extents[0] == 2 && extents[1] == 64));

    REQUIRE(heddle_arguments_create(&arguments) == HEDDLE_OK);
    CHECK(heddle_arguments_set_input(arguments, megabyte(1), nullptr) == HEDDLE_OK);
    CHECK(heddle_arguments_set_named_output(arguments, nullptr, megabyte(2), nullptr) ==
          HEDDLE_INVALID_ARGUMENT);
    CHECK(heddle_arguments_set_named_output(arguments, "turned", megabyte(2), nullptr) == HEDDLE_OK);
    CHECK(heddle_plan_launch(plan, arguments, nullptr) == HEDDLE_OK);
    CHECK(cuda.launches.size() == 1);
    heddle_arguments_destroy(arguments);
    heddle_plan_destroy(plan);
    heddle_context_destroy(context);
  }

  TEST_CASE("a stored program keeps which output each pointer is") {
    cache::Writer out;
    write_program(out, program_of_three_outputs(Variant::fast));
    const std::string bytes = out.bytes();
    cache::Reader in(bytes);
    const auto third = std::get<BufferArgument>(read_program(in).recipe.launches.at(0).arguments.at(2));
    CHECK((third.role == BufferArgument::Role::output && third.index == 2));
  }

  TEST_CASE_FIXTURE(Mocked, "a graph launches from a bundle") {
    Compiler compiler({.memory_only = true});
    const Context context = test::context_with(write_bundle(
        precompile(compiler, {.pipelines = {three_outputs()}, .targets = {Target::for_arch(90)}})));
    const Plan plan = context.plan(three_outputs());
    plan.launch(bound_but_for_total().operand("total", megabyte(4)));
    CHECK(std::ssize(cuda.launches) == plan.kernel_count({{"n", 64}}));
  }

  TEST_CASE("the simulator holds every output to being written, and every other array to being left alone") {
    using Role = BufferArgument::Role;
    const spec::Spec spec = parse(three_outputs());
    const auto& pipeline = std::get<spec::Pipeline>(spec.body);
    // Each thread stores its number at that place in each of the buffers.
    const auto fault_of_stores = [&](int64_t blocks, const std::vector<BufferArgument>& buffers) {
      test::RawKernel k(32);
      for (size_t i = 0; i < buffers.size(); ++i)
        k.store(k.at(k.parameter({.unit_bytes = 4, .written = true}), k.thread()), k.thread());
      Program program{.kernels = {k.function}};
      program.recipe.launches.push_back({.entry = "kernel",
                                         .blocks = blocks,
                                         .threads = 32,
                                         .arguments = {buffers.begin(), buffers.end()}});
      reference::Memory memory(pipeline, {{"n", 32}});
      try {
        sim::run(pipeline, program, memory.bindings(), {{"n", 32}});
      } catch (const sim::Fault& fault) {
        return std::string(fault.what());
      }
      return std::string("none");
    };
    const std::vector<BufferArgument> all{
        {Role::output, 0}, {Role::output, 1}, {Role::output, 2}, {Role::output, 2, 0, 128}};
    const auto and_also = [&](const BufferArgument& buffer) {
      std::vector<BufferArgument> more = all;
      more.push_back(buffer);
      return more;
    };
    CHECK(fault_of_stores(1, all) == "none");
    CHECK(fault_of_stores(1, {all[0], {Role::operand, 0}, all[2], all[3]}) == "none");
    CHECK(fault_of_stores(1, {all[0], all[1], all[2]}).ends_with("byte 128 of twice is never written"));
    CHECK(fault_of_stores(2, all) != "none");
    CHECK(fault_of_stores(1, and_also(all[2])) != "none");
    CHECK(fault_of_stores(1, and_also({Role::input})) != "none");
    CHECK(fault_of_stores(1, and_also({Role::operand, 1})) != "none");
  }

  TEST_CASE("the floor counts every output, and every array that one depends on") {
    CHECK(measure::Problem(parse(three_outputs()), {{"n", 100}}).copy_bytes() == (2 + 4) * 400 / 2);
  }
}

}  // namespace
}  // namespace heddle::runtime
