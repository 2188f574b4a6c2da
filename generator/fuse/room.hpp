// Whether a kernel's tile fits on chip, and its code within bounds.
#pragma once

#include "generator/fuse/kernel.hpp"
#include "generator/target.hpp"

namespace heddle {

/// A thread repeats the steps for each of its elements, so costlier ones beside a transform would take too
/// long to compile.
inline constexpr double kMostFusedInstructions = 400;

inline constexpr const char* kTooMuchCode = "one kernel would have too much code";
inline constexpr const char* kOtherLoop = "a reduction needs a loop of its own";
inline constexpr const char* kMovesBetweenTiles = "a view moves elements between tiles";

/// The most that the smallest tile holds at any time.
double tile_bytes(const FusedKernel& kernel, const Target& target);

/// Why the kernel is no good, or nothing if it is. It was put together from others, of which the largest had
/// a tile of `bytes_apart`.
std::optional<std::string> obstacle(const FusedKernel& kernel, double bytes_apart, const Target& target);

/// Whether all that a reduction loads is used many times over, as in a product of matrices. That needs a
/// tile with several results along each axis, for which a transform leaves no room.
bool multiplies_matrices(const FusedKernel& kernel);

}  // namespace heddle
