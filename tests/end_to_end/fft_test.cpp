// Single transforms, from a spec's text to their result and its accuracy.
#include <fmt/core.h>

#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

constexpr std::array<std::string_view, 4> kOps{"fft", "ifft", "rfft", "irfft"};

/// A batch of rows, whose number is given at launch, held to the promised accuracy.
Trial rows(std::string_view op, int64_t length, DType precision, int64_t batch,
           std::string target = "sm_90") {
  const DType dtype = op == "rfft" ? precision : complex_of(precision);
  const std::string shape = fmt::format(R"("batch", {})", op == "irfft" ? length / 2 + 1 : length);
  return {.spec = pipeline_of(shape, name_of(dtype), fmt::format(R"({{"op": "{}", "n": {}}})", op, length)),
          .sizes = {{"batch", batch}},
          .target = std::move(target),
          .seed = test_seed(),
          .error_bound = reference::accuracy_bound(length, precision)};
}

DType alternate_precision(int64_t turn) { return turn % 2 == 0 ? DType::float32 : DType::float64; }

/// Half of these have only small factors.
int64_t length_between(reference::Dice& dice, int64_t least, int64_t most) {
  int64_t length = dice.spread_between(least, most);
  if (dice.percent(50)) {
    while (prime_factors(length).back() > 13) --length;
  }
  return length;
}

}  // namespace

END_TO_END_TEST("the fft cases") { check_all(case_trials("fft", backend), backend); }

END_TO_END_TEST("every length to 1024, for all four ops") {
  // A GPU has to compile each plan, so it gets a sample; `heddle-bench --suite sweep` tries them all.
  constexpr int kPlans = 4 * 1024;
  const int step = std::max(1, kPlans / trial_count(backend, kPlans, 100)) | 1;
  std::vector<Trial> trials;
  for (int plan = 0; plan < kPlans; plan += step) {
    const int64_t length = plan / 4 + 1;
    const DType precision = alternate_precision(length / 2 + plan + static_cast<int64_t>(test_seed()));
    trials.push_back(rows(kOps[plan % 4], length, precision, 2 + 200 / length));
  }
  check_all(trials, backend);
}

END_TO_END_TEST("powers of two, with batches that do and do not fill their blocks") {
  std::vector<Trial> trials;
  for (int64_t length = 2; length <= 16384; length *= 2) {
    trials.push_back(rows("fft", length, DType::float32, 16384 / length));
    trials.push_back(rows("fft", length, DType::float32, 16384 / length + 1));
    trials.push_back(rows("ifft", length, DType::float64, 1));
  }
  trials.push_back(rows("fft", 256, DType::float32, 0));
  check_all(trials, backend);
}

END_TO_END_TEST("long transforms keep their accuracy (slow)") {
  std::vector<Trial> trials{rows("fft", 1 << 20, DType::float32, 1), rows("fft", 65537, DType::float32, 1),
                            rows("fft", 1 << 16, DType::float32, 2), rows("ifft", 1 << 17, DType::float32, 1),
                            rows("fft", 1 << 16, DType::float64, 1), rows("rfft", 44100, DType::float32, 2)};
  reference::Dice dice(test_seed());
  for (int i = trial_count(backend, 60, 30); i > 0; --i) {
    const int64_t length = length_between(dice, 1025, 60000);
    const char* target = dice.one_of({"sm_90", "sm_86", "portable"});
    trials.push_back(rows(kOps[i % 4], length, alternate_precision(i / 4), dice.between(1, 2), target));
  }
  check_all(trials, backend);
}

END_TO_END_TEST("lengths beyond a block, where blocks are tiny") {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 120, 24); i > 0; --i) {
    const int64_t length = length_between(dice, 200, 10000);
    const char* target = dice.one_of({"tiny", "tiny_clusters"});
    trials.push_back(rows(kOps[i % 4], length, alternate_precision(i / 4), dice.between(1, 3), target));
  }
  check_all(trials, backend);
}

END_TO_END_TEST("long multiples of primes, by Rader's algorithm and by Bluestein's") {
  std::vector<Trial> trials;
  for (const int64_t length : {144 * 83, 150 * 127, 45 * 347}) {
    for (const std::string_view op : kOps) {
      trials.push_back(rows(op, length, alternate_precision(std::ssize(trials) / 3), 2));
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("primes whose chirps are computed, under views that start a thread's slots anywhere (slow)") {
  std::vector<Trial> trials;
  for (const char* ops :
       {"{'op': 'fft'}", "{'op': 'roll', 'axis': 1, 'shift': 77}, {'op': 'ifft'}, {'op': 'flip', 'axis': 1}",
        "{'op': 'fft'}, {'op': 'pad', 'axis': 1, 'before': 3001}, {'op': 'fft', 'n': 20480}"}) {
    for (const char* target : {"sm_90", "tiny"}) {
      trials.push_back({.spec = quoted_spec("2, 16487", "complex64", ops), .target = target});
      CHECK(occurrences(Planned(trials.back().spec, target).after("lower"), " chirp ") == 2);
    }
  }
  check_all(trials, backend);
}

TEST_CASE("lanes take different lines through Rader's reordering, and meet in no bank" *
          doctest::test_suite("passes")) {
  const Planned planned(quoted_spec("'batch', 257", "complex64", "{'op': 'fft'}"));
  CHECK(planned.sample({{"batch", 65536}}).at(0).bank_conflicts() == 0);
}

END_TO_END_TEST("random lengths on any axis, in any layout") {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 250, 50); i > 0; --i) {
    const Mix mix{
        .most_ops = 1, .transforms = 1, .most_elements = 1 << 15, .length = length_between(dice, 2, 6000)};
    trials.push_back(random_trial(dice.word(), mix));
  }
  check_all(trials, backend);
}

END_TO_END_TEST("random transforms of several axes, cropped and padded") {
  check_all(random_trials(trial_count(backend, 300, 50), {.most_ops = 1, .transforms = 1}), backend);
}

END_TO_END_TEST("an inverse real transform whose trips end within an axis") {
  const std::string spec = pipeline_of("2, 80, 11", "complex64", R"({"op": "irfft", "axes": [0, 1, 2]})");
  check_all({{.spec = spec, .target = "tiny"}, {.spec = spec, .target = "tiny_clusters"}}, backend);
}

END_TO_END_TEST("every schedule of real planes and volumes that fill a cluster") {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 60, 16); i > 0; --i) {
    const bool is_tiny = i % 10 > 1;
    const int64_t length = is_tiny ? dice.between(24, 48) : 256;
    const std::string outer = is_tiny ? dice.one_of({"1, 64", "8, 8", "1, 128", "4, 16"}) : "1, 256";
    const std::string op = fmt::format(R"({{"op": "{}", "axes": [1, 2, 3]}})", i % 2 == 0 ? "rfft" : "irfft");
    trials.push_back(
        {.spec = pipeline_of(fmt::format("2, {}, {}", outer, i % 2 == 0 ? length : length / 2 + 1),
                             i % 2 == 0 ? "float32" : "complex64", op),
         .target = is_tiny ? "tiny_clusters" : "sm_90",
         .seed = dice.word(),
         .random_schedule = i % 3 == 0});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("16-bit storage") {
  std::vector<Trial> trials;
  for (const std::string dtype : {"float16", "bfloat16"}) {
    const std::string output = fmt::format(R"("output": {{"dtype": "{}"}})", dtype);
    for (const int length : {256, 127, 1001}) {
      trials.push_back({pipeline_of(fmt::format("3, {}, 2", length), dtype,
                                    R"({"op": "as_complex"}, {"op": "fft"}, {"op": "as_real"})", output)});
    }
    trials.push_back({pipeline_of("5, 150", dtype, R"({"op": "rfft"}, {"op": "irfft"})", output)});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("transforms in place") {
  std::vector<Trial> trials;
  for (const char* target : {"sm_90", "tiny"}) {
    const auto add = [&](const char* shape, const char* dtype, const char* op) {
      trials.push_back({.spec = pipeline_of(shape, dtype, op, R"("in_place": true)"), .target = target});
    };
    add("9, 1024", "complex64", R"({"op": "fft"})");
    add("3, 1021", "complex64", R"({"op": "ifft"})");
    add("48, 80", "complex128", R"({"op": "fft", "axes": [0, 1]})");
    add("40, 256", "float32", R"({"op": "rfft"})");
    add("40, 129", "complex64", R"({"op": "irfft"})");
  }
  check_all(trials, backend);
}

END_TO_END_TEST("a NaN stays in its row") {
  std::vector<Trial> trials;
  for (const std::string_view op : {"fft", "rfft", "irfft"}) {
    for (const int64_t length : {8, 15, 61, 256, 509, 1001})
      trials.push_back(rows(op, length, DType::float32, 6));
    trials.push_back(rows(op, 3375, DType::float32, 6, "tiny"));
  }
  // The reference leaves the second row open, and holds the others to the usual bound.
  for (Trial& trial : trials) {
    trial.edit_input = [](reference::HostArray& array) { array.set_value(array.shape[1] + 1, {NAN, NAN}); };
  }
  check_all(trials, backend);
}

END_TO_END_TEST("irfft ignores the imaginary parts that numpy ignores, even if they are NaN") {
  std::vector<Trial> trials;
  for (const int64_t length : {2, 9, 64, 122, 127}) {
    trials.push_back(rows("irfft", length, DType::float32, 1));
    trials.back().edit_input = [length](reference::HostArray& array) {
      array.set_value(0, {1, NAN});
      if (length % 2 == 0) array.set_value(length / 2, {-1, NAN});
    };
  }
  check_all(trials, backend);
}

}  // namespace heddle::test
