// What happens when each thread of a grid accesses the element that a formula gives.
#pragma once

#include <optional>

#include "runtime/simulator/counters.hpp"
#include "tools/cli/explain/formula.hpp"

namespace heddle::explain {

struct IndexedAccess {
  std::string formula;
  Triple block{};
  Triple grid{};
  int bytes = 4;  ///< Of an element.
  SizeValues constants;
};

struct IndexReport {
  struct Collision {
    int64_t index;
    std::array<ThreadPlace, 2> threads;
  };

  IndexedAccess access;
  Triple examined{};  ///< The grid or, if that is too large, the corner of it that was looked at.
  int64_t threads = 0;
  int64_t least = 0;
  int64_t most = 0;
  int64_t distinct = 0;
  std::optional<Collision> collision;  ///< On the lowest index.
  std::optional<int64_t> first_gap;
  std::vector<int64_t> first_warp;
  sim::GlobalTraffic global;
  sim::SharedTraffic shared;
};

/// Throws `invalid_argument` if the formula cannot be read, or has no value in some thread.
IndexReport report_index(const IndexedAccess& access);

std::string to_text(const IndexReport& report);
std::string to_json(const IndexReport& report);

}  // namespace heddle::explain
