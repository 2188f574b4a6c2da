// Where a reduction's terms meet, and what that spares memory.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

/// Of the first kernel that is launched.
int64_t blocks_of(const Planned& planned, const SizeValues& sizes = {}) {
  for (const sim::Counters& counters : planned.sample(sizes)) {
    if (counters.blocks > 0) return counters.grid_blocks;
  }
  return 0;
}

/// The bytes that the first kernel's threads load, for each byte that they store.
double loads_per_store(const Planned& planned) {
  const sim::Counters counters = planned.sample().at(0);
  return static_cast<double>(counters.loads.useful_bytes) / static_cast<double>(counters.stores.useful_bytes);
}

}  // namespace

TEST_SUITE("passes") {
  TEST_CASE("a reduction with few results is shared among teams, and one with many is not") {
    const Planned few(quoted_spec("1048576, 64", "float32", "{'op': 'sum', 'axis': 0}"));
    CHECK(few.after("assign") == R"(%0 = input : float32[1048576, 64]
%1 = %0 sum along 0, in parts : float32[4096, 64]
%2 = %1 sum along 0, of the parts : float32[1, 64]
%3 = %2 reshape : float32[64]
output <- %3
)");
    CHECK(few.kernel_count() == 2);
    const Planned many(quoted_spec("64, 1048576", "float32", "{'op': 'sum', 'axis': 0}"));
    CHECK(many.after("assign") == many.after("precompute"));
    CHECK(many.kernel_count() == 1);
    CHECK(many.workspace_bytes() == 0);
  }

  TEST_CASE("the GPU is full whether one row is summed or a million") {
    const Target target = target_named("sm_90");
    const Planned named(quoted_spec("'rows', 'n'", "float32", "{'op': 'sum', 'axis': 1}"));
    for (const int64_t rows : {1, 7, 300, 1000000}) {
      const int64_t n = 100000000 / rows;
      const Planned fixed(quoted_spec(fmt::format("{}, {}", rows, n), "float32", "{'op': 'sum', 'axis': 1}"));
      CHECK(blocks_of(fixed) >= 4 * target.processors);
      CHECK(blocks_of(named, {{"rows", rows}, {"n", n}}) >= 4 * target.processors);
    }
  }

  TEST_CASE("a launch runs one of a kernel's twins, whose tiles suit its rows") {
    const Planned planned(quoted_spec("'rows', 'n'", "float32", "{'op': 'sum', 'axis': 1}"));
    for (const int64_t n : {0, 1, 3, 8, 9, 64, 65, 500, 1024, 1025, 4096, 9999}) {
      const SizeValues sizes{{"rows", 1 << 20}, {"n", n}};
      int64_t launched = 0;
      for (const ScheduledKernel& one : planned.plan().launched.kernels)
        launched += one.kernel.is_launched.evaluate(sizes);
      CHECK_MESSAGE(launched == 2, n);
      // A block has a few hundred terms at least.
      CHECK_MESSAGE(blocks_of(planned, sizes) * 200 <= (std::max<int64_t>(n, 1) << 20), n);
    }
  }

  TEST_CASE("several reductions of one value read it once") {
    const Planned planned(quoted_spec("4096, 4096", "float32", R"({'op': 'sum', 'axis': 1, 'as': 'total'},
        {'op': 'argmax', 'from': 'input', 'axis': 1, 'as': 'place'},
        {'op': 'map', 'from': 'input', 'expr': 'x * x'}, {'op': 'mean', 'axis': 1, 'as': 'power'})",
                                      "'outputs': {'total': {}, 'place': {}, 'power': {}}"));
    CHECK(planned.kernel_count() == 1);
    CHECK(std::ranges::count(planned.kernel().ports, false, &Port::is_store) == 1);
  }

  TEST_CASE("taps are summed in a transform's load") {
    const Planned planned(quoted_spec("4111, 1024", "complex64", R"({'op': 'frame', 'axis': 0, 'length': 16,
        'hop': 1}, {'op': 'map', 'expr': 'x * w'}, {'op': 'sum', 'axis': 1}, {'op': 'fft'})",
                                      "'operands': {'w': {'shape': [16, 1024], 'dtype': 'float32'}}"));
    CHECK(occurrences(planned.after("assign"), "gathered") == 1);
    CHECK(planned.kernel_count() == 1);
    // The taps alone would be 16, and their weights 8.
    CHECK(loads_per_store(planned) < 8);
  }

  TEST_CASE("neighbouring results of a filter share their loads") {
    const Planned planned(quoted_spec("64, 1048607", "float32", R"({'op': 'frame', 'axis': 1, 'length': 32,
        'hop': 1}, {'op': 'map', 'expr': 'x * (1 + i2)'}, {'op': 'sum', 'axis': 2})"));
    CHECK(planned.kernel_count() == 1);
    CHECK(loads_per_store(planned) < 3);
  }

  TEST_CASE("a result is broadcast back into the kernel that made it") {
    for (
        const char* ops : {
            "{'op': 'mean', 'axis': 1, 'keepdims': true}, {'op': 'map', 'expr': 'input - x'}, {'op': 'rfft'}",
            R"({'op': 'rfft', 'as': 'f'}, {'op': 'map', 'expr': 'abs(x)'},
                {'op': 'max', 'axis': 1, 'keepdims': true}, {'op': 'map', 'expr': 'f / x'})",
            R"j({'op': 'max', 'axis': 1, 'keepdims': true}, {'op': 'map', 'expr': 'exp(input - x)', 'as': 'e'},
                {'op': 'sum', 'axis': 1, 'keepdims': true}, {'op': 'map', 'expr': 'e / x'})j",
        }) {
      INFO(ops);
      CHECK(Planned(quoted_spec("'batch', 2048", "float32", ops)).kernel_count() == 1);
    }
  }

  TEST_CASE("spectra that are summed are never written") {
    const Planned planned(
        quoted_spec("262144, 1024", "complex64",
                    "{'op': 'fft'}, {'op': 'map', 'expr': 'abs2(x)'}, {'op': 'sum', 'axis': 0}"));
    CHECK(planned.kernel().has_transforms());
    CHECK(planned.kernel().looped == std::set{0});
    CHECK(planned.workspace_bytes() <= 16 << 20);
    CHECK(loads_per_store(planned) > 100);
  }

  TEST_CASE("a broadcast that feeds a reduction is never stored") {
    const Planned planned(quoted_spec("256, 3000, 400", "float32", R"({'op': 'rfft'},
        {'op': 'rearrange', 'pattern': 'b t f -> b 1 t f'}, {'op': 'map', 'expr': 'abs2(x) * mel'},
        {'op': 'sum', 'axis': 3})",
                                      "'operands': {'mel': {'shape': [80, 1, 201], 'dtype': 'float32'}}"));
    CHECK(planned.workspace_bytes() <= int64_t{256} * 3000 * 201 * 8);
  }

  TEST_CASE("a product of matrices keeps its own tiles before a transform") {
    const Planned planned(
        quoted_spec("32, 64, 1, 256", "complex64",
                    "{'op': 'map', 'expr': 'x * w'}, {'op': 'sum', 'axis': 1}, {'op': 'fft'}",
                    "'operands': {'w': {'shape': [64, 64, 256], 'dtype': 'complex64'}}"));
    CHECK(planned.kernel_count() == 2);
  }

  TEST_CASE("random jobs reach every way of reducing (slow)") {
    std::map<std::string, int> reached{{"gathered", 0},
                                       {"in parts", 0},
                                       {"by shuffles", 0},
                                       {"apart through shared memory", 0},
                                       {"turn to turn", 0}};
    for (const Trial& trial : random_reducing_jobs(40)) {
      const Planned planned(trial.spec, trial.target);
      for (auto& [way, count] : reached)
        count += occurrences(planned.after("assign") + planned.after("schedule"), way);
    }
    for (const auto& entry : reached) CHECK_MESSAGE(entry.second > 0, entry.first);
  }
}

}  // namespace heddle::test
