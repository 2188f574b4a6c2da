#include "generator/schedule/scheduled_kernel.hpp"

#include "generator/cost/cost.hpp"
#include "generator/cost/work.hpp"

namespace heddle {

KernelFeatures features_as_scheduled(const ScheduledKernel& own, int resident, const Target& target) {
  const Geometry geometry(own.kernel, own.tiles().tiling.dimensions);
  KernelFeatures features =
      kernel_features(count_work(geometry, own.program()), geometry, own.tiles(), target);
  if (own.tiles().min_resident_blocks > features.resident)
    features = tightened(features, target).value_or(features);
  if (resident > 0) features.resident = resident;
  return features;
}

}  // namespace heddle
