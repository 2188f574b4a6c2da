#include <fmt/core.h>

#include "generator/device/header.hpp"
#include "generator/spec/parse.hpp"
#include "heddle/heddle.hpp"
#include "runtime/gpu/device.hpp"
#include "runtime/parallel.hpp"
#include "runtime/reference/placement.hpp"
#include "runtime/simulator/launch.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/random_trial.hpp"
#include "tests/support/raw_ir.hpp"
#include "tests/support/scratch.hpp"

namespace heddle::test {
namespace {

using Offsets = std::vector<int64_t>;

constexpr int64_t kPadding = -INT64_MAX;

/// Random pipelines that have an index function, and some output.
std::vector<Trial> view_trials(int count) {
  std::vector<Trial> trials = random_trials(count, {.arithmetic_percent = 0, .most_elements = 1 << 10});
  std::erase_if(trials, [](const Trial& trial) {
    const auto pipeline = std::get<spec::Pipeline>(spec::parse(trial.spec, trial.sizes).body);
    return pipeline.input.planar || element_count(pipeline.outputs.front().shape) == 0 ||
           std::ranges::count(pipeline.ops, "cast", &spec::Op::name) > 0;
  });
  REQUIRE(std::ssize(trials) > count / 4);
  return trials;
}

/// Runs the function for `count` positions from `first` on, as a kernel that stores what it would return.
Offsets simulate_index(const spec::Spec& spec, const SizeValues& sizes, int64_t count, int64_t first = 0) {
  using enum ir::Op;
  const ir::Function function = device::generate_header(spec, Target::portable()).routines[0].function;
  RawKernel kernel(1);
  kernel.function.parameters = function.parameters;
  const ir::Id output = kernel.parameter({.name = "offsets", .unit_bytes = 8, .written = true});
  const ir::Id position = kernel.add(
      add, ir::Type::i64,
      {kernel.add(convert, ir::Type::i64, {kernel.block()}), kernel.integer(first, ir::Type::i64)});
  std::vector<ir::Id> moved_to;
  for (ir::Instruction in : function.body) {
    for (ir::Id& operand : in.operands) operand = moved_to[operand];
    if (in.op == result) {
      kernel.store(kernel.at(output, kernel.block()), in.operands, {.bytes = 8});
    } else {
      const bool is_position = in.op == parameter && in.immediate == 0;
      moved_to.push_back(is_position ? position : kernel.add(in.op, in.type, in.operands, in.immediate));
    }
  }
  Offsets offsets(count);
  sim::Allocation memory("offsets", sim::Allocation::Use::scratch, offsets.data(), 8 * count);
  std::vector<sim::KernelArgument> arguments(1);
  for (const std::string& name : std::get<spec::Pipeline>(spec.body).launch_sizes)
    arguments.push_back({static_cast<uint64_t>(sizes.at(name))});
  arguments.push_back(sim::KernelArgument::pointer(memory));
  sim::launch(kernel.function, count, arguments);
  return offsets;
}

/// Gives each number in memory a value that follows from its address, and asks the reference where they go.
/// Padding is what stays the same when those values change.
void check_offsets(const Trial& trial, const std::function<Offsets(int64_t count)>& offsets_of) {
  INFO(trial.to_json());
  const auto pipeline = std::get<spec::Pipeline>(spec::parse(trial.spec).body);
  const reference::Placement input(pipeline.input, trial.sizes);
  const DType part = component_of(input.dtype);
  const bool in_parts =
      std::ranges::any_of(pipeline.ops, [](const spec::Op& op) { return op.name.starts_with("as_"); });
  const auto bits_at = [&](int64_t byte, uint64_t seed) {
    return reference::BitPattern::of(part)(reference::random_word(seed, byte));
  };
  const auto result_for = [&](uint64_t seed) {
    const reference::Source source = [&](int64_t position) {
      const int64_t byte = input.byte_offset(position);
      return reference::Bits{bits_at(byte, seed),
                             is_complex(input.dtype) ? bits_at(byte + bytes_of(part), seed) : 0};
    };
    return reference::expect(pipeline, {.input = source, .sizes = trial.sizes}).to_array();
  };
  const std::array results{result_for(0), result_for(1)};
  const int parts = in_parts && is_complex(pipeline.outputs.front().dtype) ? 2 : 1;
  const Offsets offsets = offsets_of(results[0].count() * parts);
  int wrong = 0;
  for (int64_t position = 0; position < std::ssize(offsets); ++position) {
    const auto expected = [&](int seed) { return results[seed].bits(position / parts)[position % parts]; };
    const auto found = [&](int seed) {
      const uint64_t bits = bits_at(offsets[position] * bytes_of(in_parts ? part : input.dtype), seed);
      return reference::encode(pipeline.outputs.front().dtype, reference::decode(part, {bits, 0}))[0];
    };
    const bool right = offsets[position] == kPadding ? expected(0) == expected(1)
                                                     : found(0) == expected(0) && found(1) == expected(1);
    wrong += right ? 0 : 1;
  }
  CHECK(wrong == 0);
}

/// A kernel that stores each position's offset, for the trial's sizes.
KernelSource offsets_kernel(const Trial& trial) {
  const spec::Spec spec = spec::parse(trial.spec);
  std::string sizes;
  for (const std::string& name : std::get<spec::Pipeline>(spec.body).launch_sizes)
    sizes += fmt::format(", {}", trial.sizes.at(name));
  return {.code = fmt::format(
              "__global__ void offsets(long long* out) {{ out[blockIdx.x] = {}_index(blockIdx.x{}); }}",
              spec.name, sizes),
          .entry = "offsets",
          .specs = {Spec::from_text(trial.spec)}};
}

}  // namespace

TEST_SUITE("device functions") {
  TEST_CASE("the index function of random views agrees with the reference") {
    for (const Trial& trial : view_trials(trial_count(Backend::simulator, 1000, 0) + 20)) {
      check_offsets(
          trial, [&](int64_t count) { return simulate_index(spec::parse(trial.spec), trial.sizes, count); });
    }
  }

  TEST_CASE("an index function counts beyond 32 bits, with sizes fixed or given") {
    const std::string text = pipeline_of(R"("rows", "columns")", "int8", R"({"op": "transpose"})");
    const SizeValues sizes{{"rows", 100003}, {"columns", 70001}};
    const Offsets expected{int64_t{100002} * 70001 + 69999, 70000};
    CHECK(simulate_index(spec::parse(text), sizes, 2, int64_t{70000} * 100003 - 1) == expected);
    CHECK(simulate_index(spec::parse(text, sizes), {}, 2, int64_t{70000} * 100003 - 1) == expected);
  }

  TEST_CASE("an index function marks padding, and takes an empty array") {
    const std::string pad = R"({"op": "pad", "axis": 0, "before": 1})";
    CHECK(simulate_index(spec::parse(pipeline_of("2", "int8", pad)), {}, 3) == Offsets{kPadding, 0, 1});
    CHECK(simulate_index(spec::parse(pipeline_of("0", "int8", pad)), {}, 1) == Offsets{kPadding});
    CHECK(simulate_index(spec::parse(pipeline_of("0, 3", "int8", "")), {}, 1) == Offsets{kPadding});
  }

  TEST_CASE("only views have an index function") {
    const auto generate = [](const std::string& text) {
      return device::generate_header(spec::parse(text), Target::portable());
    };
    CHECK_REFUSED(invalid_spec,
                  generate(pipeline_of("8", "complex64", R"({"op": "transpose"}, {"op": "fft"})")),
                  "ops[1] (fft) changes values");
    CHECK_REFUSED(
        invalid_spec,
        generate(R"({"input": {"shape": [8], "dtype": "c64", "planar": true}, "ops": [{"op": "as_real"}]})"),
        "planar input lie in two arrays");
  }
}

GPU_TEST_CASE_IN("gpu device functions", "index functions are right in a user's kernel") {
  const std::vector<Trial> trials = view_trials(100);
  const Context context({.memory_only = true});
  runtime::parallel_for(trials.size(), [&](size_t k) { (void)context.kernel(offsets_kernel(trials[k])); });
  for (const Trial& trial : trials) {
    check_offsets(trial, [&](int64_t count) {
      Offsets offsets(count);
      const runtime::DeviceBuffer memory(8 * count);
      context.kernel(offsets_kernel(trial)).launch({static_cast<unsigned>(count), 1}, memory.data());
      memory.download(offsets.data(), memory.size());
      return offsets;
    });
  }
}

}  // namespace heddle::test
