// Pipelines whose values are used twice, meet again, or end in several outputs.
#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {

END_TO_END_TEST("the graph cases") { check_all(case_trials("graph", backend), backend); }

END_TO_END_TEST("random graphs of views") {
  const Mix mix{.most_ops = 6, .arithmetic_percent = 0, .most_elements = 1 << 11};
  check_all(random_graphs(trial_count(backend, 200, 100), mix), backend);
}

END_TO_END_TEST("random graphs of views and maps") {
  const Mix mix{.most_ops = 8, .arithmetic_percent = 36, .most_elements = 1 << 11};
  check_all(random_graphs(trial_count(backend, 200, 100), mix), backend);
}

END_TO_END_TEST("random graphs with transforms") {
  const Mix mix{.most_ops = 8, .arithmetic_percent = 33, .transforms = 8, .most_elements = 1 << 11};
  check_all(random_graphs(trial_count(backend, 200, 100), mix), backend);
}

END_TO_END_TEST("random graphs with many extents of 1") {
  for (const int transforms : {0, 3}) {
    const Mix mix{.most_ops = 7,
                  .arithmetic_percent = 30,
                  .transforms = transforms,
                  .most_elements = 1 << 11,
                  .reduction_percent = 25,
                  .cosine_percent = 15,
                  .indexing_percent = 5,
                  .unit_percent = 50};
    check_all(random_graphs(trial_count(backend, 75, 40), mix), backend);
  }
}

END_TO_END_TEST("random graphs of the shapes of real jobs") {
  check_all(random_jobs(trial_count(backend, 200, 100)), backend);
}

END_TO_END_TEST("random updates of fields in place") {
  check_all(random_updates(trial_count(backend, 200, 100)), backend);
}

}  // namespace heddle::test
