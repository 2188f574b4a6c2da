#pragma once

#include "tools/bench/options.hpp"

namespace heddle::bench {

/// Checks and times exchange functions beside CUB's, and returns whether all were right. With `latency` it
/// times compiling them instead, which needs no GPU.
bool compare_exchanges(const Options& options);

}  // namespace heddle::bench
