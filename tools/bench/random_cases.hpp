// Cases that no rule was fitted to, in which to look for cliffs.
#pragma once

#include "runtime/measure/suite.hpp"
#include "runtime/reference/dice.hpp"

namespace heddle::bench {

/// About so many are in the largest array of each.
inline constexpr int64_t kSampleBytes = int64_t{1} << 28;

/// With `smooth`, the nearest length below whose factors are at most 13.
int64_t random_length(reference::Dice& dice, int64_t least, int64_t most, bool smooth);

/// With `named`, the launch gives every extent.
measure::Case random_permutation(reference::Dice& dice, bool named);
/// A few views in a row, of an array in any order.
measure::Case random_layout(reference::Dice& dice);
/// Complex or real, in either precision, along one to three axes.
measure::Case random_transform(reference::Dice& dice);
/// Views and maps, a transform, and then an inverse, a reduction or more views.
measure::Case random_job(reference::Dice& dice);

}  // namespace heddle::bench
