// A block FFT goes through the passes of a pipeline, as one kernel between two held arrays.
#pragma once

#include "generator/table_pool.hpp"
#include "generator/target.hpp"
#include "generator/tile/program.hpp"

namespace heddle::device {

struct FftPlan {
  Array input;
  Array output;
  int64_t shared_budget = 0;  ///< No exchange may use more, in any of the header's functions.
  FusedKernel kernel;
  TransformSchedule schedule;  ///< A length of 1 leaves it no cascades.
  TablePool tables;
};

/// The cheapest by the cost model. Throws `invalid_spec` if the transform does not fit a block.
FftPlan plan_block_fft(const spec::BlockFft& fft, const Target& target);

}  // namespace heddle::device
