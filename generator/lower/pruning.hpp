// Transforms of several axes, of which one has few bins that are wanted or given.
//
// That axis is best taken alone: first if its results are cropped, and last if its input is padded. The
// others are then transformed on a much smaller array, which is worth a trip of its own.
#pragma once

#include "generator/spec/spec.hpp"
#include "generator/target.hpp"

namespace heddle {

struct LoneAxis {
  spec::Transform alone;
  spec::Transform others;
};

/// Of a transform's op, with the ops after it that keep to their axes. Empty if that would not pay.
std::optional<LoneAxis> lone_axis_for_crop(const spec::Op& op, const std::vector<const spec::Op*>& views,
                                           DType precision, const Target& target);

/// Of an inverse real transform, whose argument has that shape.
std::optional<LoneAxis> lone_axis_for_pad(const spec::Transform& transform, const Shape& given,
                                          DType precision, const Target& target);

}  // namespace heddle
