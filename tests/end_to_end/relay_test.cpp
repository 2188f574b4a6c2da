// Kernels that run as one, with their intermediates in L2.
#include <fmt/core.h>

#include "generator/tile/geometry.hpp"
#include "heddle/heddle.hpp"
#include "runtime/gpu/device.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"

namespace heddle::test {
namespace {

/// Enough for the rings of the target `tiny` to wrap several times.
constexpr int64_t kManyEntries = 37;

std::vector<std::string> relayed_specs() {
  const std::string convolve =
      R"({"op": "fft", "axes": [1, 2]}, {"op": "map", "expr": "x * i0"}, {"op": "ifft", "axes": [1, 2]})";
  return {pipeline_of(R"("batch", 1024)", "complex64", R"({"op": "fft"})"),
          pipeline_of(R"("batch", 1200)", "complex64", R"({"op": "ifft"})", R"("in_place": true)"),
          pipeline_of(R"("batch", 3000)", "float32", R"({"op": "rfft"})"),
          pipeline_of(R"("batch", 32, 32)", "complex128", R"({"op": "fft", "axes": [1, 2]})"),
          pipeline_of(R"("batch", 32, 32)", "complex64", convolve),
          pipeline_of(R"("batch", 32, 32)", "complex64", convolve, R"("in_place": true)"),
          pipeline_of(R"("batch", 48, 60)", "float32", R"({"op": "rfft", "axes": [1, 2]})"),
          pipeline_of(R"("batch", 48, 31)", "complex64", R"({"op": "irfft", "axes": [1, 2]})"),
          pipeline_of("37, 32, 32", "complex64",
                      R"({"op": "fft", "axes": [1, 2]}, {"op": "pad", "axis": 1, "after": 3, "mode": "wrap"},
                     {"op": "pad", "axis": 2, "after": 2, "mode": "wrap"})")};
}

std::vector<std::string> entries_run(const std::string& spec, std::string_view target, int64_t batch) {
  std::vector<std::string> entries;
  for (const KernelLaunch& launch : program_of(spec, target).recipe.launches) {
    if (launch.blocks.evaluate({{"batch", batch}}) > 0) entries.push_back(launch.entry);
  }
  return entries;
}

SizeValues batch_of(const std::string& spec, int64_t batch) {
  return spec.find("batch") == std::string::npos ? SizeValues() : SizeValues{{"batch", batch}};
}

}  // namespace

END_TO_END_TEST("relays, and the same kernels apart for a small batch (slow)") {
  std::vector<Trial> trials;
  for (const std::string& spec : relayed_specs()) {
    INFO(spec);
    const std::vector<Answer> ways = program_of(spec, "tiny").choices.back().candidates;
    CHECK(std::ranges::count(ways, "relay", &Answer::kind) > 0);
    trials.push_back({spec, batch_of(spec, 2), "tiny"});
    trials.push_back({spec, batch_of(spec, kManyEntries), "tiny"});
    trials.push_back(
        {.spec = spec, .sizes = batch_of(spec, kManyEntries), .target = "tiny", .generic = true});
    for (int i = trial_count(backend, 4, 1); i > 0; --i) {
      trials.push_back({spec, batch_of(spec, 8 + 9 * i), "tiny"});
      trials.back().seed = test_seed() + i;
      trials.back().random_schedule = true;
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("a relay's entries span several leading axes where those of the first are too large (slow)") {
  const std::string planes = R"({"op": "fft", "axes": [-2, -1]})";
  const std::string filter = R"({"op": "rfft", "n": 3000}, {"op": "map", "expr": "x * h"},
                                {"op": "irfft", "n": 3000}, {"op": "slice", "axis": -1, "stop": 1500})";
  const std::string taps = R"("operands": {"h": {"shape": [19, 1501], "dtype": "complex64"}})";
  const std::vector<std::pair<std::string, int>> specs{
      {pipeline_of(R"("batch", 19, 32, 32)", "complex128", planes), 2},
      {pipeline_of(R"(3, "batch", 1, 23, 1024)", "complex64", R"({"op": "fft"})", R"("in_place": true)"), 4},
      {pipeline_of(R"(23, "batch", 32, 32)", "complex128", planes, R"("in_place": true)"), 2},
      {pipeline_of(R"("batch", 19, 1500)", "float32", filter, taps), 2}};
  std::vector<Trial> trials;
  for (const auto& [spec, axes] : specs) {
    const Planned planned(spec, "tiny");
    INFO(planned.after("allocate"));
    REQUIRE(planned.plan().launched.relay.has_value());
    CHECK(planned.plan().launched.relay->room.entry_axes == axes);
    CHECK(entries_run(spec, "tiny", 2).back() == "pipeline_relay");
    trials.push_back({spec, {{"batch", 2}}, "tiny"});
    trials.push_back({.spec = spec, .sizes = {{"batch", 3}}, .target = "tiny", .generic = true});
  }
  check_all(trials, backend);
}

GPU_TEST_CASE("relays and clusters that crowd each other out on many streams all end, with the same bits") {
  constexpr int kStreams = 12;
  constexpr size_t kValues = size_t{1} << 24;
  constexpr size_t kBytes = kValues * sizeof(float);
  std::vector<float> values(kValues);
  for (size_t i = 0; i < kValues; ++i) values[i] = static_cast<float>(i * 7919 % 1009);
  const std::vector<runtime::DeviceStream> streams(kStreams);
  const runtime::DeviceBuffer input(kBytes);
  input.upload(values.data(), kBytes, 0, streams[0].get());
  streams[0].synchronize();

  Context context;
  std::vector<Plan> plans;
  for (const char* shape : {"32, 512, 512", "128, 256, 256"})
    plans.push_back(
        context.plan(Spec::from_text(pipeline_of(shape, "complex64", R"({"op": "fft", "axes": [1, 2]})"))));
  std::vector<runtime::DeviceBuffer> outputs;
  for (int i = 0; i < kStreams; ++i) outputs.emplace_back(kBytes);
  const auto launch = [&](int i) {
    plans[i % 2].launch(Arguments().input(input.data()).output(outputs[i].data()), streams[i].get());
  };
  const auto result = [&](int i) {
    outputs[i].download(values.data(), kBytes, 0, streams[i].get());
    return values;
  };
  std::vector<std::vector<float>> alone;
  for (const int i : {0, 1}) {
    launch(i);
    alone.push_back(result(i));
  }
  for (int turn = 0; turn < 20 * kStreams; ++turn) launch(turn % kStreams);
  for (int i = 0; i < kStreams; ++i) CHECK((result(i) == alone[i % 2]));
}

TEST_SUITE("end_to_end") {
  TEST_CASE("only large batches of entries that fit L2 are relayed, and only where L2 is large (slow)") {
    const auto plane = [](int side) {
      return pipeline_of(fmt::format(R"("batch", {0}, {0})", side), "complex64",
                         R"({"op": "fft", "axes": [1, 2]})");
    };
    const std::vector<std::string> apart{"pipeline_kernel1", "pipeline_kernel2"};
    CHECK(entries_run(plane(512), "sm_90", 100) ==
          std::vector<std::string>{"pipeline_relay_start", "pipeline_relay"});
    CHECK(entries_run(plane(512), "sm_90", 3) == apart);
    CHECK(entries_run(plane(512), "sm_86", 100) == apart);
    CHECK(entries_run(plane(2048), "sm_90", 100) == apart);
  }

  TEST_CASE("a relay that works in its output has no ring, and only its counters in the workspace") {
    const std::string in_output = relayed_specs()[3];
    const Program program = program_of(in_output, "tiny");
    REQUIRE(program.choices.back().chosen.fields.contains("no_ring"));
    CHECK(program.recipe.workspace_bytes.evaluate({{"batch", 1000}}) == 32 * 2 * 1000);
    CHECK(program_of(relayed_specs().front(), "tiny").choices.back().chosen.fields.contains("ring"));

    // More counters than one block clears.
    check_all({{in_output, {{"batch", 150}}, "tiny"}}, Backend::simulator);
    const auto remove_waits = [](Program& changed) {
      for (ir::Instruction& in : changed.kernels.back().body) {
        if (in.op == ir::Op::await) in = {.op = ir::Op::comment};
      }
    };
    const Trial trial{in_output, {{"batch", kManyEntries}}, "tiny"};
    CHECK(run(trial, Backend::simulator, remove_waits).failure.find("races") != std::string::npos);
  }

  TEST_CASE("kernels that run apart only in small launches take smaller tiles than for any launch") {
    const auto tile_elements = [](std::string_view batch) {
      const Planned planned(
          quoted_spec(fmt::format("{}, 96, 96, 96", batch), "complex64", "{'op': 'fft', 'axes': [1, 2, 3]}"));
      REQUIRE(planned.plan().launched.relay.has_value());
      return volume(planned.plan().launched.kernels.back().tiles().tiling.tile);
    };
    CHECK(tile_elements("'batch'") < tile_elements("65536"));
  }

  TEST_CASE("a relay with either of its waits removed is found to race") {
    for (const int removed : {0, 1}) {
      const auto remove_waits = [&](Program& program) {
        for (ir::Function& kernel : program.kernels) {
          int waits = 0;
          for (ir::Instruction& in : kernel.body) {
            if (in.op == ir::Op::await && waits++ == removed) in = {.op = ir::Op::comment};
          }
        }
      };
      const Trial trial{relayed_specs().front(), {{"batch", kManyEntries}}, "tiny"};
      CHECK(run(trial, Backend::simulator, remove_waits).failure.find("races") != std::string::npos);
    }
  }
}

}  // namespace heddle::test
