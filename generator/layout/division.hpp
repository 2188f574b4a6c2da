// Division of indices, and its inverse: putting digits back together.
#pragma once

#include <optional>
#include <span>

#include "generator/layout/index.hpp"

namespace heddle {

struct Division {
  Index quotient;
  Index remainder;
};

/// Floored. With a divisor that is left to the launch, a negative dividend gives unspecified results.
Division divide(const Index& dividend, const Size& divisor);

/// `value` as `factor * multiple + rest`, with `rest` known to lie in [0, factor).
struct Factored {
  int64_t factor;
  Index multiple;
  Index rest;
};

/// Finds the largest such factor above 1 that divides `divisor`; any factor, if that is 0.
std::optional<Factored> factor_out(const Index& value, int64_t divisor);

/// Cancels quotients against remainders: 3 * (x / 3) + x % 3 becomes x.
Index recombine(Index sum);

/// The sum of coordinates times strides, recombined.
Index dot(std::span<const Index> coordinates, std::span<const Size> strides);

/// The coordinates of element number `position` of a dense array.
Coordinates unflatten(const Index& position, const Shape& shape);

}  // namespace heddle
