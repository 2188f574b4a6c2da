#pragma once

#include "runtime/measure/suite.hpp"
#include "tools/bench/options.hpp"

namespace heddle::bench {

/// The cases of the options' suites, built-in or files, that pass their filters. Throws `invalid_argument`.
measure::Suite select_cases(const Options& options);

}  // namespace heddle::bench
