// Real transforms by dropping conjugate branches.
//
// The first pass over real data, of radix R, gives outputs k1 and R - k1 that are conjugates, so only those
// up to R / 2 go on. The later passes are ordinary complex ones, and end with the bins k = k1 + R * k2. A bin
// above half the length stands for the conjugate of bin length - k. That holds for odd lengths as for even
// ones, and the inverse runs the same way backwards.
#pragma once

#include "generator/layout/condition.hpp"

namespace heddle {

/// Relates bin k1 + radix * k2, with k1 at most radix / 2, to the stored half of the spectrum.
class FoldedBin {
 public:
  FoldedBin(const Index& k1, const Index& k2, int64_t radix, int64_t length)
      : k1_(k1), k_(k1 + k2 * radix), radix_(radix), length_(length) {}

  [[nodiscard]] const Index& number() const { return k_; }
  [[nodiscard]] int64_t length() const { return length_; }
  /// The stored bin.
  [[nodiscard]] Index position() const { return min(k_, length_ - k_); }
  /// Branches 0 and radix / 2 are their own mirror images, so their upper halves are copies.
  [[nodiscard]] Condition unique() const;

 private:
  Index k1_;
  Index k_;
  int64_t radix_;
  int64_t length_;
};

}  // namespace heddle
