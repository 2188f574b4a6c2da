#include "generator/schedule/remap_schedules.hpp"

#include "generator/cost/features.hpp"
#include "generator/schedule/patch_schedules.hpp"
#include "generator/schedule/row_schedules.hpp"
#include "generator/tile/dimensions.hpp"

namespace heddle {
namespace {

constexpr size_t kKeptRemaps = 48;
constexpr int kMostJoins = 4;
constexpr ptrdiff_t kReorderedRank = 4;

void add_schedules(const Geometry& geometry, const Target& target, std::vector<Candidate<Schedule>>& all) {
  RemapSearch search(geometry, target);
  add_patch_schedules(search);
  add_row_schedules(search);
  std::vector<Candidate<Schedule>> found = search.release();
  shortlist(found, kKeptRemaps);
  for (Candidate<Schedule>& candidate : found) {
    geometry.complete(tiles_of(candidate.answer).tiling);
    all.push_back(std::move(candidate));
  }
}

}  // namespace

std::vector<Candidate<Schedule>> remap_schedules(const FusedKernel& kernel, const Target& target) {
  std::vector<Candidate<Schedule>> all;
  const Geometry plain(kernel);
  add_schedules(plain, target, all);
  Dimensions joined = plain.dimensions();
  for (const Side side : {kStore, kLoad}) {
    for (int joins = 0; joins < kMostJoins && join_ragged_rows(joined, side); ++joins)
      add_schedules(Geometry(kernel, joined), target, all);
  }
  shortlist(all, kKeptRemaps);
  // The tuner gets to try the other order of the grid too.
  Candidate<Schedule> reordered = all.front();
  Tiling& tiling = tiles_of(reordered.answer).tiling;
  tiling.grid_order = Side(1 - tiling.grid_order);
  KernelFeatures features = std::get<KernelFeatures>(reordered.features->records.front());
  follow_grid(features, Geometry(kernel, tiling.dimensions), tiling);
  reordered.features = share_features({std::move(features)});
  all.insert(all.begin() + std::min(std::ssize(all), kReorderedRank), std::move(reordered));
  return all;
}

}  // namespace heddle
