// Pipelines whose values are used twice, meet again, or end in several outputs.
#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/files.hpp"
#include "tests/support/random_trial.hpp"

/// Stands in for END_TO_END_TEST while the planner takes only chains. `--no-skip` runs these.
#define PENDING_TEST(name) PENDING_TEST_AS(name, DOCTEST_ANONYMOUS(pending_))
#define PENDING_TEST_AS(name, function)                                                                   \
  static void function(Backend backend);                                                                  \
  TEST_CASE((name)*doctest::test_suite("end_to_end") * doctest::skip()) { function(Backend::simulator); } \
  static void function(Backend backend)

namespace heddle::test {

PENDING_TEST("the graph cases") { check_all(case_trials("graph", backend), backend); }

PENDING_TEST("the examples that are graphs give right results") {
  std::vector<Trial> trials;
  for (const std::string name : {"cross_correlation", "gated_convolution", "magnitude_and_phase"})
    trials.push_back({read_repository_file("examples/" + name + ".json")});
  check_all(trials, backend);
}

PENDING_TEST("random graphs of views") {
  const Mix mix{.most_ops = 6, .arithmetic_percent = 0, .most_elements = 1 << 11};
  check_all(random_graphs(trial_count(backend, 200, 100), mix), backend);
}

PENDING_TEST("random graphs of views and maps") {
  const Mix mix{.most_ops = 8, .arithmetic_percent = 36, .most_elements = 1 << 11};
  check_all(random_graphs(trial_count(backend, 200, 100), mix), backend);
}

PENDING_TEST("random graphs with transforms") {
  const Mix mix{.most_ops = 8, .arithmetic_percent = 33, .transforms = 8, .most_elements = 1 << 11};
  check_all(random_graphs(trial_count(backend, 200, 100), mix), backend);
}

PENDING_TEST("random graphs of the shapes of real jobs") {
  check_all(random_jobs(trial_count(backend, 200, 100)), backend);
}

}  // namespace heddle::test
