// Close choices of trips, settled by planning each in full.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "generator/cost/features.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/trial.hpp"

namespace heddle::test {

TEST_CASE(
    "a runoff may overturn a close choice of trips, alike in both variants, but never an answer (slow)" *
    doctest::test_suite("passes")) {
  const Target target = target_named("sm_90");
  int overturned = 0;
  for (const char* plane :
       {"5760, 4092", "1080, 1920", "3000, 4000", "2160, 3840", "1200, 1600", "4096, 6144"}) {
    const std::string spec =
        quoted_spec(fmt::format("'batch', {}", plane), "float32", "{'op': 'rfft', 'axes': [1, 2]}");
    const Planned fast(spec);
    const Choice& trips = fast.plan().choices.front();
    const auto cost = [&](size_t rank) {
      return cost_of_record(trips.features[rank]->records.front(), target.weights());
    };
    CHECK(trips.chosen == trips.candidates.front());
    CHECK(cost(0) <= 1.05 * cost(1));
    if (cost(0) <= cost(1)) continue;
    ++overturned;
    const Planned generic(spec, "sm_90", {Variant::generic});
    CHECK(generic.plan().choices.front().chosen == trips.chosen);
    CHECK(generic.workspace_bytes({{"batch", 9}}) == fast.workspace_bytes({{"batch", 9}}));
    const Answer& loser = trips.candidates[1];
    CHECK(Planned(spec, "sm_90", {Variant::fast, {loser}}).plan().choices.front().chosen == loser);
    CHECK(fast.after("schedule").find(to_string(fast.plan().choices.at(1).chosen)) != std::string::npos);
  }
  CHECK(overturned > 0);
}

}  // namespace heddle::test
