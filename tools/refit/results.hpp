// What `heddle-bench --tune --json` measured, as rankings that a cost model should reproduce.
#pragma once

#include <map>
#include <string>

#include "generator/cost/features.hpp"

namespace heddle::refit {

/// The timed candidates of one choice, as one model sees them.
struct Ranking {
  struct Entry {
    FeatureRecord record;
    double ms = 0;  ///< Of candidates that the model cannot tell apart, the fastest counts.
  };

  std::string case_name;
  std::vector<Entry> entries;  ///< There are at least two, and the fastest comes first.
};

using Rankings = std::vector<Ranking>;

struct Results {
  std::string device;
  int arch = 0;
  std::map<std::string, Rankings> by_model;
};

/// Throws `invalid_argument`, naming the file, if one is damaged, has nothing to fit, or is of another GPU
/// than the first.
Results read_results(const std::vector<std::string>& paths);

}  // namespace heddle::refit
