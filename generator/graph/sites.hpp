// Following an element through one step. This is index arithmetic alone, and builds no code.
#pragma once

#include "generator/graph/step.hpp"
#include "generator/layout/folded_bin.hpp"

namespace heddle {

/// Where an element of a step's result lies in its inputs; for a pair of reals or the terms of a reduction,
/// where the first does.
Site step_back(Steps steps, StepId id, Site site);

/// Where an element of its input goes; for a complex one that is taken apart, where its real part does. The
/// step `can_push`.
Site step_forward(const Step& step, Site site);

/// Stands for index number `k` of a gather at a site of its result, or of a scatter at one of its input. It
/// lies below `extent`.
Index taken_index(const Step& step, size_t k, const Site& site, const Size& extent);

/// Stands for any coordinate along an axis, in proofs.
Index any_coordinate(size_t axis, const Size& extent, Variation variation);
/// One for each axis. They vary by block.
Coordinates any_coordinates(const Shape& shape);
/// Whether the index depends on such a coordinate.
bool mentions(const Index& index, const Index& variable);

/// The bin at coordinates of the side that is not folded.
FoldedBin bin_at(const Step::Fold& fold, const Coordinates& at);

/// Identifies the views through which a step is asked for its elements, counted from some step that is
/// evaluated directly. Two uses in one context want the same elements in the same slots, and share the work.
using ViewContext = uint64_t;

/// The context of a step's inputs.
ViewContext context_below(Steps steps, StepId id, ViewContext context);

}  // namespace heddle
