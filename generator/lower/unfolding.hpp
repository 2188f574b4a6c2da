// Lets a long real transform meet its inverse on chip. Folding the bins into the stored half would move them
// between tiles, so the maps between the two are done where the bins lie, on their digits:
//
//     %1 = fft %0    : [65, 512]          %1 = fft %0                          : [65, 512]
//     %2 = fold %1   : [32769]      =>    %2 = %1, conjugated where mirrored
//     %3 = %2 * h                         %3 = %2 * h, spread over the digits
//     %4 = unfold %3 : [512, 65]          %4 = %3, conjugated where mirrored   : [65, 512]
#pragma once

#include <optional>

#include "generator/lower/chain.hpp"

namespace heddle {

/// The unfolded bins of the chain's head, with the axis in `digits` as the forward transform left them: the
/// halved one first. Empty unless pointwise steps lead to the head from just such a fold.
std::optional<Chain> without_fold(const Chain& chain, const Step::Fold& fold, const Shape& digits);

}  // namespace heddle
