#pragma once

#include "runtime/reference/host_array.hpp"

namespace heddle::reference {

/// Unravels positions, with no division for one that lies further along the same row as the last.
class Cursor {
 public:
  /// The shape must outlive the cursor.
  explicit Cursor(const Extents& shape) : shape_(shape) {}

  /// Valid until the next call.
  const Extents& operator()(int64_t position) {
    const int64_t step = position - position_;
    if (!coordinates_.empty() && step >= 0 && step < shape_.back() - coordinates_.back()) {
      coordinates_.back() += step;
    } else {
      unravel(position, shape_, coordinates_);
    }
    position_ = position;
    return coordinates_;
  }

 private:
  const Extents& shape_;
  Extents coordinates_;
  int64_t position_ = 0;
};

}  // namespace heddle::reference
