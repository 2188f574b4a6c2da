// Carries the strides of a port's array along its route to the tile. They steer schedules, and never
// addresses, so a view that no strides describe is approximated.
#pragma once

#include "generator/fuse/kernel.hpp"

namespace heddle {

/// The distance that stands for another plane, or for a stride of 0.
inline constexpr int64_t kApartBytes = int64_t{1} << 40;

/// A digit of an axis, along which memory advances evenly.
struct Stretch {
  Size extent;
  Size stride_bytes;
};

/// Those of an axis, slowest first.
using Stretches = std::vector<Stretch>;
/// For each axis.
using Pattern = std::vector<Stretches>;

/// Along the axes of the kernel's domain. Those along which reductions gather are added to `gathered`.
Pattern pattern_of(const FusedKernel& kernel, PortId port, Stretches* gathered = nullptr);

/// With no stretch of extent 1, and none that continues the next.
Stretches joined(std::span<const Stretches> axes);
/// The least distance in bytes between two elements that do not lie in one place.
double nearest_bytes(const Pattern& pattern);

Size fastest_stride(const Stretches& axis);
/// Takes `extent`, which divides the fastest stretch, off the list.
Stretch take(Stretches& stretches, const Size& extent);
/// Their product, or `kApartBytes` if that might overflow.
Size stride_over(const Size& stride_bytes, const Size& steps);

/// Pretends that the two fastest stretches are one.
void blur(Stretches& stretches);

}  // namespace heddle
