// Choosing how to transform a length with large prime factors.
#pragma once

#include "generator/plan/trips.hpp"

namespace heddle {

/// Whether butterflies are plainly the way.
bool is_smooth(int64_t length, DType dtype);

/// Best first. One plain stage means butterflies after all; otherwise the last stage is a convolution, by
/// Rader's or Bluestein's algorithm, and a stage of the small factors may come before it.
std::vector<Candidate<Stages>> plan_primes(const TripAxis& axis, DType dtype, const Target& target);

}  // namespace heddle
