// Cosine, sine and Hermitian transforms.
#include <fmt/core.h>

#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

constexpr int kCosineKinds = 8;

/// One of the types of dct and dst, held to the accuracy of the Fourier transform of its period. Dice choose
/// the rest.
Trial cosine_trial(int kind, int64_t length, reference::Dice& dice) {
  const bool sine = kind >= 4;
  const int type = kind % 4 + 1;
  if (type == 1 && !sine) length = std::max<int64_t>(length, 2);
  const DType precision = dice.one_of({DType::float32, DType::float64});
  const bool in_columns = length < 5000 && dice.percent(25);
  const bool inverse = dice.percent(50);
  const int written = inverse && (type == 2 || type == 3) ? 5 - type : type;
  const std::string op = fmt::format(R"({{"op": "{}{}", "type": {}, "axis": {}, "norm": "{}"}})",
                                     inverse ? "i" : "", sine ? "dst" : "dct", written, in_columns ? 0 : 1,
                                     dice.one_of({"backward", "ortho", "forward"}));
  const int64_t lines = 2 + 300 / length;
  return {.spec = pipeline_of(
              in_columns ? fmt::format("{}, {}", length, lines + 7) : fmt::format(R"("batch", {})", length),
              name_of(precision), op),
          .sizes = in_columns ? SizeValues() : SizeValues{{"batch", lines}},
          .seed = dice.word() >> 40,
          .error_bound = reference::accuracy_bound(type > 1 ? length
                                                   : sine   ? length + 1
                                                            : length - 1,
                                                   precision)};
}

}  // namespace

END_TO_END_TEST("the cosine cases") { check_all(case_trials("cosine", backend), backend); }

END_TO_END_TEST("cosine and sine transforms of every type, at lengths to 256") {
  // A scale of 8 runs them all.
  constexpr int kPlans = kCosineKinds * 256;
  const int step = std::max(1, kPlans / trial_count(backend, kPlans / 8, 100));
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int plan = 0; plan < kPlans; plan += plan < 4 * kCosineKinds ? 1 : step | 1)
    trials.push_back(cosine_trial(plan % kCosineKinds, plan / kCosineKinds + 1, dice));
  check_all(trials, backend);
}

END_TO_END_TEST("long cosine and sine transforms") {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int i = trial_count(backend, 48, 24); i > 0; --i) {
    // A small GPU sends a few thousand points down the paths of millions.
    const bool is_tiny = i % 3 > 0;
    trials.push_back(
        cosine_trial(i % kCosineKinds, random_length(dice, is_tiny ? 1500 : 10000) + 256 * (i % 2), dice));
    if (is_tiny) trials.back().target = dice.one_of({"tiny", "tiny_clusters"});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("random chains with cosine transforms") {
  const Mix mix{.most_ops = 4, .transforms = 3, .most_elements = 1 << 12, .cosine_percent = 80};
  check_all(random_trials(trial_count(backend, 150, 80), mix), backend);
}

END_TO_END_TEST("random graphs with cosine transforms") {
  const Mix mix{.most_ops = 7,
                .arithmetic_percent = 33,
                .transforms = 8,
                .most_elements = 1 << 11,
                .cosine_percent = 70};
  check_all(random_graphs(trial_count(backend, 120, 60), mix), backend);
}

TEST_CASE("cosine transforms share a kernel as others do" * doctest::test_suite("end_to_end")) {
  for (
      const auto& [shape, ops] : std::vector<std::pair<std::string, std::string>>{
          {"4096, 1024", R"({"op": "dct"})"},
          {"4096, 1000", R"({"op": "map", "expr": "x * i1"}, {"op": "idst"}, {"op": "flip", "axis": 0})"},
          {"4096, 512",
           R"j({"op": "dct", "type": 4}, {"op": "map", "expr": "x / (1 + i1)"}, {"op": "idct", "type": 4})j"},
          {"256, 4096", R"({"op": "dst", "axis": 0})"},
          {"4096, 8, 8", R"({"op": "dct", "axes": [1, 2]})"}}) {
    const std::string spec = pipeline_of(shape, "float32", ops);
    CHECK_MESSAGE(program_of(spec).recipe.launches.size() == 1, spec);
  }
}

}  // namespace heddle::test
