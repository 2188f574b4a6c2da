// Files of named cases, as the benchmark and the tests read them:
//
//     {"targets": {"GROUP": 1.08}, "cases": [{"name": ..., "group": ..., "spec": {...}, "sizes": {...}}]}
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "generator/choice/answer.hpp"
#include "generator/support/size.hpp"

namespace heddle::measure {

struct Case {
  std::string name;
  std::string group;                    ///< The key `group`, or `area`.
  std::string spec;                     ///< JSON, on one line.
  SizeValues sizes;                     ///< Given at launch.
  std::vector<Answer> answers;          ///< Forces a schedule: see `GenerateOptions`.
  bool large = false;                   ///< Too large for the simulator.
  bool graph = false;                   ///< So quick that it is timed by replaying a CUDA graph.
  std::map<std::string, double> peers;  ///< Their floor ratios, from `peers_h200`.
  double error_bound = 0;  ///< If not 0, the case is held to this relative L2 error, and is not timed.

  /// The lowest of their ratios, or 0.
  [[nodiscard]] double best_peer() const;
};

struct Suite {
  std::vector<Case> cases;
  std::map<std::string, double> targets;  ///< For each group's geometric mean of floor ratios.
};

/// Throws `invalid_argument`. The specs themselves are not validated.
Suite parse_suite(std::string_view text);
/// With a line for each case.
std::string to_text(const Suite& suite);

}  // namespace heddle::measure
