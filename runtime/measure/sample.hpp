// Which elements of a large result to check, and what they should be.
//
// An output is cut into boxes, each as large as it can be while its elements read the same slabs of the
// transforms: for a batch of convolutions, a box is an entry. The first and the last box are sampled densely.
// As many more are sampled as a fixed amount of work allows, spread evenly over the output. Where each
// element has many terms of its own, that work bounds the elements too.
#pragma once

#include "runtime/reference/reference.hpp"

namespace heddle::measure {

/// For each output, with rising positions. `effort` multiplies the boxes and the elements that are taken.
std::vector<reference::Expected> expect_samples(const spec::Pipeline& pipeline,
                                                const reference::Inputs& inputs, int64_t effort = 1);

}  // namespace heddle::measure
