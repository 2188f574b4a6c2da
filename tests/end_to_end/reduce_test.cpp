// Reductions, alone and around transforms.
#include <fmt/core.h>

#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {

END_TO_END_TEST("the reduce cases") { check_all(case_trials("reduce", backend), backend); }

END_TO_END_TEST("the reducing cases") { check_all(case_trials("reducing", backend), backend); }

END_TO_END_TEST("every reduction of every type, with NaNs, infinities and the ends of integers") {
  std::vector<Trial> trials;
  for (const DTypeInfo& info : kDTypes) {
    const DType dtype = info.dtype;
    for (const char* fn : {"sum", "mean", "max", "min", "argmax", "argmin"}) {
      // The terms meet in a thread, across threads, and not at all.
      const char* shape = std::array{"70, 3", "2, 300", "40, 1"}[(trials.size() + trials.size() / 6) % 3];
      const std::string spec =
          pipeline_of(shape, name_of(dtype), fmt::format(R"({{"op": "{}", "axis": 1}})", fn));
      const bool adds_floats = !is_integer(dtype) && (fn[0] == 's' || fn[1] == 'e');
      if (is_valid(spec)) trials.push_back({.spec = spec, .any_bits = !adds_floats});
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("a sum of uint64 wraps round") {
  std::vector<Trial> trials;
  for (const char* shape : {"40, 1", "40, 3", "2, 300"})
    trials.push_back({.spec = pipeline_of(shape, "uint64", R"({"op": "sum", "axis": 1})"), .any_bits = true});
  check_all(trials, backend);
}

END_TO_END_TEST("one plan reduces any extents, down to none") {
  std::vector<Trial> trials;
  for (const char* fn : {"sum", "mean", "argmin"}) {
    for (const char* axes : {"0", "1", "0, 1"}) {
      const std::string spec =
          pipeline_of(R"("m", "n")", "float32", fmt::format(R"({{"op": "{}", "axes": [{}]}})", fn, axes));
      for (const auto& [m, n] : {std::pair{1, 1}, {1, 20001}, {3001, 3}, {67, 130}, {0, 5}, {5, 0}}) {
        if (m * n > 0 || fn[0] != 'a') trials.push_back({.spec = spec, .sizes = {{"m", m}, {"n", n}}});
      }
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("random graphs with reductions") {
  const Mix mix{.most_ops = 6, .arithmetic_percent = 30, .most_elements = 1 << 12, .reduction_percent = 35};
  check_all(random_graphs(trial_count(backend, 200, 100), mix), backend);
}

END_TO_END_TEST("random graphs with reductions and transforms") {
  const Mix mix{.most_ops = 7,
                .arithmetic_percent = 30,
                .transforms = 8,
                .most_elements = 1 << 11,
                .reduction_percent = 25};
  check_all(random_graphs(trial_count(backend, 150, 100), mix), backend);
}

END_TO_END_TEST("random reductions of the shapes of real jobs") {
  check_all(random_reducing_jobs(trial_count(backend, 200, 150)), backend);
}

}  // namespace heddle::test
