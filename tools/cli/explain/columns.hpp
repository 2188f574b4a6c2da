// Plain text in columns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/simulator/counters.hpp"

namespace heddle::explain {

using Rows = std::vector<std::vector<std::string>>;

/// Each column but a row's last is as wide as its widest cell.
std::string in_columns(const Rows& rows, int indent);

/// As in `1 kernel` and `3 kernels`.
std::string counted(std::int64_t count, const std::string& noun);

/// As in `50% sector efficiency, sectors per request 16`.
std::string describe(const sim::GlobalTraffic& traffic);

}  // namespace heddle::explain
