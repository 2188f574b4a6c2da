// Plain text in columns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "generator/spec/text.hpp"
#include "runtime/simulator/counters.hpp"

namespace heddle::explain {

using spec::counted;

using Rows = std::vector<std::vector<std::string>>;

/// Each column but a row's last is as wide as its widest cell.
std::string in_columns(const Rows& rows, int indent);

/// As in `50% sector efficiency, sectors per request 16`.
std::string describe(const sim::GlobalTraffic& traffic);

}  // namespace heddle::explain
