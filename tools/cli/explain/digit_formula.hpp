// Short formulas for tables of slots, fitted to the numbers and so independent of how a kernel made them.
#pragma once

#include "tools/cli/explain/stage_map.hpp"

namespace heddle::explain {

/// `number / weight % extent`, without the parts that change nothing for a number below `count`.
std::string digit_formula(const std::string& number, int64_t weight, int64_t extent, int64_t count);

// These give every cell that is not empty, or else are empty themselves.

/// As in `thread * 16 + slot % 4 * 4`.
std::string number_formula(const SlotTable& numbers);
/// As in `input[thread / 16, thread % 16 + slot * 16]`.
std::string element_formula(const NamedShape& array, const SlotTable& positions);

}  // namespace heddle::explain
