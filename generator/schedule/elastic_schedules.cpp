#include "generator/schedule/elastic_schedules.hpp"

#include "generator/cost/features.hpp"
#include "generator/cost/work.hpp"
#include "generator/tile/elastic.hpp"

namespace heddle {

std::vector<Candidate<Schedule>> elastic_schedules(const FusedKernel& kernel, const Target& target) {
  const Geometry geometry(kernel);
  std::vector<Candidate<Schedule>> all;
  for (const int threads : {256, 128}) {
    for (const int row_bytes : {96, 128, 192, 64}) {
      ElasticSchedule schedule;
      schedule.team.threads = threads;
      schedule.row_bytes = row_bytes;
      shape_elastic_tile(geometry, schedule);
      KernelFeatures features =
          kernel_features(count_work(geometry, elaborate(kernel, schedule)), geometry, schedule, target);
      schedule.min_resident_blocks = features.resident;
      all.push_back({.answer = std::move(schedule), .features = share_features({std::move(features)})});
    }
  }
  return all;
}

}  // namespace heddle
