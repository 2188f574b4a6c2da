#pragma once

#include "tools/bench/options.hpp"

namespace heddle::bench {

/// Compiles, checks and times exchange functions beside CUB's, and returns whether all were right. With no
/// GPU it only compiles.
bool compare_exchanges(const Options& options);

}  // namespace heddle::bench
