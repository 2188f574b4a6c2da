#include "generator/spec/parse.hpp"
#include "runtime/launch/checks.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {

bool has_fit_sizes(const Trial& trial) {
  constexpr int64_t kMostElements = 1 << 18;
  const auto pipeline = std::get<spec::Pipeline>(spec::parse(trial.spec).body);
  try {
    runtime::check_sizes(pipeline, trial.sizes);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_argument) throw;
    return false;
  }
  return std::ranges::all_of(pipeline.ops, [&](const spec::Op& op) {
    return element_count(op.shape).evaluate(trial.sizes) <= kMostElements;
  });
}

std::vector<Trial> at_other_sizes(const std::vector<Trial>& trials) {
  std::vector<Trial> all = trials;
  for (Trial trial : trials) {
    if (trial.sizes.empty()) continue;
    reference::Dice dice(trial.seed);
    for (auto& entry : trial.sizes) {
      const int64_t fit = entry.second;
      const int64_t aim = dice.one_of<int64_t>({0, 1, -fit, fit, fit / 16 * 16, fit + dice.between(-3, 3)});
      // The sizes that fit are most often a range, so halving finds its end.
      int64_t unfit = entry.second = aim;
      if (has_fit_sizes(trial)) continue;
      int64_t nearest = fit;
      while (std::abs(nearest - unfit) > 1) {
        entry.second = (nearest + unfit) / 2;
        (has_fit_sizes(trial) ? nearest : unfit) = entry.second;
      }
      entry.second = nearest;
    }
    all.push_back(std::move(trial));
  }
  return all;
}

}  // namespace heddle::test
