// What a job should cost, from its spec alone. A case that takes far longer is a cliff.
#pragma once

#include "runtime/measure/problem.hpp"

namespace heddle::bench {

/// The longer of its trips through memory, each as quick as the copy, and of its butterflies on an H200.
double allowed_ms(const measure::Problem& problem, double copy_ms);

}  // namespace heddle::bench
