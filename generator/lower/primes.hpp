// Choosing how to transform a length with large prime factors.
#pragma once

#include "generator/lower/trips.hpp"

namespace heddle {

/// Whether butterflies are plainly the way.
bool is_smooth(int64_t length, DType dtype);

/// Best first. One plain leg means butterflies after all; otherwise the last leg is a convolution, by
/// Rader's or Bluestein's algorithm, and a leg of the small factors may come before it.
std::vector<Candidate<Legs>> plan_primes(const TripAxis& axis, DType dtype, const Target& target);

/// The ways to transform an axis within one tile whose lines have at most `most_points`. They are not ranked,
/// since that takes knowing the team.
std::vector<Legs> ways_on_chip(int axis, int64_t length, DType dtype, int64_t most_points);

}  // namespace heddle
