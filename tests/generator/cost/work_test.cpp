// What the cost model counts in a tile program, against what the simulator counts in the kernel built from
// it.
#include "generator/cost/work.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <bit>

#include "runtime/reference/dice.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tests/support/planned.hpp"

namespace heddle::test {
namespace {

using Tamper = std::function<void(TileProgram&)>;

/// Of what the simulator finds in a block, over what is counted.
struct Tolerance {
  const char* quantity;
  double least;
  double most;
};

constexpr Tolerance kStoredBytes{"stored bytes", 0.99, 1.01};
/// Mirrored bins are loaded twice, and rows in whole vectors.
constexpr Tolerance kLoadedBytes{"loaded bytes", 0.9, 1.1};
/// The count follows a few sample warps.
constexpr Tolerance kSectors{"sectors", 0.8, 1.25};
/// The count comes before the layout, and so guesses its padding and its bank conflicts.
constexpr Tolerance kSharedBytes{"shared bytes", 0.9, 1.3};
constexpr Tolerance kWavefronts{"wavefronts", 0.33, 3};
/// An exchange counts as one. It takes none within a warp, and two if it follows another.
constexpr Tolerance kBarriers{"barriers", 0, 2};

/// A line for each quantity that is out of its tolerance.
std::string disagreements(const Planned& planned, const Tamper& tamper = {}) {
  const ScheduledKernel& scheduled = planned.plan().launched.kernels.at(0);
  TileProgram tile = scheduled.program();
  if (tamper) tamper(tile);
  const Work work = count_work(Geometry(scheduled.kernel, scheduled.tiles().tiling.dimensions), tile);
  const Program program = planned.program();
  const sim::Counters found = sim::sample(program, {}, 4).at(0);

  std::string text;
  const auto compare = [&](const Tolerance& tolerance, int64_t in_all_blocks, double counted) {
    const double each = static_cast<double>(in_all_blocks) / static_cast<double>(found.blocks);
    if (each < tolerance.least * counted || each > tolerance.most * counted)
      text += fmt::format("{}: {} are counted, and {} simulated\n", tolerance.quantity, counted, each);
  };
  // Where the tiles of a row schedule overlap, the count takes the rest to come from L2.
  const double overlap = tile.rows ? work.table_bytes : 0;
  double stored = 0;
  double sectors = overlap / kSectorBytes;
  for (const Transfers& port : work.transfers) {
    stored += port.is_store ? port.bytes : 0;
    sectors += port.bytes * (1 + port.overfetch) / kSectorBytes;
  }
  compare(kLoadedBytes, found.loads.useful_bytes, work.loaded_bytes() + overlap);
  compare(kStoredBytes, found.stores.useful_bytes, stored);
  compare(kSectors, found.loads.sectors + found.stores.sectors, sectors);
  compare(kBarriers, found.barriers, work.barriers + work.deliveries);
  if (found.shuffles > 0) return text;
  compare(kSharedBytes, program.kernels.at(0).shared_bytes * found.blocks,
          static_cast<double>(work.shared_bytes));
  compare(kWavefronts,
          found.shared_loads.wavefronts + found.shared_stores.wavefronts + found.table_loads.requests,
          work.wavefronts);
  return text;
}

template <class Instruction>
void leave_out(TileProgram& program) {
  std::erase_if(program.instructions,
                [](const auto& one) { return std::holds_alternative<Instruction>(one); });
}

/// One kernel, on arrays that tiles divide evenly.
std::string random_kernel(reference::Dice& dice) {
  const int64_t length = dice.one_of({16, 64, 256, 512, 1024, 4096, 60, 400, 1000});
  const bool transforms = dice.percent(60) || !std::has_single_bit<uint64_t>(length);
  const char* dtype = transforms ? dice.one_of({"complex64", "complex64", "complex128", "float32"})
                                 : dice.one_of({"uint8", "float16", "float32", "complex64", "complex128"});
  const bool is_real = transforms && dtype[0] == 'f';
  std::vector<std::string> ops;
  if (dice.percent(40)) ops.emplace_back("{'op': 'map', 'expr': 'x * b'}");
  if (transforms) {
    ops.emplace_back(is_real ? "{'op': 'rfft'}" : "{'op': 'fft'}");
    if (dice.percent(30))
      ops.emplace_back(is_real ? "{'op': 'irfft'}" : "{'op': 'map', 'expr': 'x * i1'}, {'op': 'ifft'}");
  }
  if (dice.percent(transforms ? 25 : 80)) ops.emplace_back("{'op': 'transpose'}");
  std::string list = "{'op': 'flip', 'axes': [0]}";
  for (const std::string& op : ops) list += ", " + op;
  const std::string shape = fmt::format("61440, {}", length);
  return quoted_spec(shape, dtype, list,
                     fmt::format("'operands': {{'b': {{'shape': [{}], 'dtype': '{}', 'strides': [{}]}}}}",
                                 shape, dtype, dice.percent(50) ? "1, 61440" : fmt::format("{}, 1", length)));
}

}  // namespace

TEST_SUITE("passes") {
  TEST_CASE("the work that is counted in a tile program is what its kernel does") {
    const char* transpose = "{'op': 'transpose'}";
    const char* fft = "{'op': 'fft'}";
    for (const auto& [shape, dtype, ops] : {
             std::tuple{"8192, 8192", "float32", transpose},
             {"8191, 8193", "uint8", transpose},
             {"1048576, 3", "float32", transpose},
             {"4096, 16384", "complex64", fft},
             {"4096, 65536", "complex64", fft},
             {"4096, 1021", "complex64", fft},
             {"4096, 256, 256", "complex64", "{'op': 'fft', 'axes': [1, 2]}"},
             {"4096, 1025", "complex64",
              "{'op': 'irfft'}, {'op': 'pad', 'axis': 1, 'before': 16, 'after': 16}"},
             {"4096, 1024", "complex64",
              "{'op': 'fft', 'as': 'f'}, {'op': 'flip', 'axis': 1}, {'op': 'map', 'expr': 'x * f'}, {'op': "
              "'ifft'}"},
         }) {
      const std::string spec = quoted_spec(shape, dtype, ops);
      INFO(spec);
      CHECK(disagreements(Planned(spec)) == "");
    }
  }

  TEST_CASE("a count that misses an instruction is found out") {
    const Planned planned(quoted_spec("4096, 4096", "complex64", "{'op': 'fft'}"));
    CHECK(occurrences(disagreements(planned, leave_out<tile::Load>), "loaded bytes") == 1);
    CHECK(occurrences(disagreements(planned, leave_out<tile::Store>), "stored bytes") == 1);
    CHECK(occurrences(disagreements(planned, leave_out<tile::Store>), "sectors") == 1);
    for (const char* quantity : {"barriers", "wavefronts", "shared bytes"})
      CHECK(occurrences(disagreements(planned, leave_out<tile::Exchange>), quantity) == 1);
  }

  TEST_CASE("the counts hold for random kernels under random schedules") {
    const int count = trial_count(Backend::simulator, 40, 0);
    std::string missed;
    for (int i = 0; i < count; ++i) {
      reference::Dice dice(reference::random_word(test_seed(), i));
      const std::string spec = random_kernel(dice);
      const Planned usual(spec);
      if (usual.kernel_count() != 1) continue;
      GenerateOptions options;
      for (const Choice& choice : usual.plan().choices) options.answers.push_back(choice.chosen);
      options.answers.back() = dice.one_of(usual.plan().choices.back().candidates);
      const Planned planned(spec, "sm_90", options);
      INFO(spec, "\n", planned.after("schedule"));
      const std::string found = disagreements(planned);
      CHECK_MESSAGE(occurrences(found, "loaded bytes") + occurrences(found, "stored bytes") == 0, found);
      if (!found.empty()) missed += fmt::format("{}\n{}", spec, found);
    }
    // The others are estimates, which a few schedules of very short rows defeat.
    CHECK_MESSAGE(occurrences(missed, "input") <= 1 + count / 20, missed);
  }
}

}  // namespace heddle::test
