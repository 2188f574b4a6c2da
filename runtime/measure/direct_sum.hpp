// Sampled points of a lone transform, summed from the definition on the GPU. A point of a huge transform
// depends on more input than the CPU reference can get through. The sums are good to about 1e-16.
#pragma once

#include "runtime/measure/testbed.hpp"

namespace heddle::measure {

/// Whether the pipeline is one transform of 32- or 64-bit floats.
bool can_sum_directly(const spec::Pipeline& pipeline);

/// Of the mounted problem, whose input must be fresh.
reference::Expected sum_directly(Testbed& testbed);

}  // namespace heddle::measure
