#include "tests/support/cases.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "generator/spec/parse.hpp"
#include "tests/support/files.hpp"

namespace heddle::test {

std::vector<measure::Case> cases_of(std::string_view area, bool large) {
  std::vector<measure::Case> cases =
      measure::parse_suite(read_repository_file("tests/data/cases.json")).cases;
  std::erase_if(cases,
                [&](const measure::Case& entry) { return entry.group != area || entry.large != large; });
  return cases;
}

std::vector<Trial> case_trials(std::string_view area, Backend backend) {
  std::vector<Trial> trials;
  for (const measure::Case& entry : cases_of(area)) {
    trials.push_back({.spec = entry.spec, .sizes = entry.sizes});
    trials.push_back({.spec = entry.spec, .sizes = entry.sizes, .target = "portable", .misalignment = 1});
    if (backend == Backend::simulator) {
      trials.push_back({.spec = entry.spec, .sizes = entry.sizes, .target = "sm_75"});
    }
  }
  return trials;
}

std::vector<measure::Case> benchmark_cases(const std::vector<std::string>& groups_or_names) {
  static const measure::Suite suite = measure::parse_suite(read_repository_file("tools/bench/suite.json"));
  std::vector<measure::Case> cases;
  for (const std::string& wanted : groups_or_names) {
    const size_t before = cases.size();
    for (const measure::Case& entry : suite.cases) {
      if (entry.group == wanted || entry.name == wanted) cases.push_back(entry);
    }
    if (cases.size() == before) throw std::invalid_argument("the suite has no " + wanted);
  }
  return cases;
}

std::string pipeline_of(std::string_view shape, std::string_view dtype, std::string_view ops,
                        std::string_view more) {
  return fmt::format(R"({{"input": {{"shape": [{}], "dtype": "{}"}}, "ops": [{}]{}{}}})", shape, dtype, ops,
                     more.empty() ? "" : ", ", more);
}

bool is_valid(const std::string& spec) {
  try {
    spec::parse(spec);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_spec) throw;
    return false;
  }
}

}  // namespace heddle::test
