// The project's files of cases, and short ways to write a spec.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/measure/suite.hpp"
#include "tests/support/trial.hpp"

namespace heddle::test {

/// From tests/data/cases.json.
std::vector<measure::Case> cases_of(std::string_view area, bool large = false);
/// Each small case of the area: on several targets, and with misaligned pointers.
std::vector<Trial> case_trials(std::string_view area, Backend backend);

/// From the benchmark's suite: every case in the groups, or with the names, that are listed.
std::vector<measure::Case> benchmark_cases(const std::vector<std::string>& groups_or_names);

/// A spec from pieces of JSON: the insides of the shape's and the ops' brackets, and more top-level members.
std::string pipeline_of(std::string_view shape, std::string_view dtype, std::string_view ops,
                        std::string_view more = "");

/// Whether the parser accepts the spec.
bool is_valid(const std::string& spec);

}  // namespace heddle::test
