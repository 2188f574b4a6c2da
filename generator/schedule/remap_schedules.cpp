#include "generator/schedule/remap_schedules.hpp"

#include <utility>

#include "generator/cost/features.hpp"
#include "generator/schedule/patch_schedules.hpp"
#include "generator/schedule/row_schedules.hpp"
#include "generator/tile/dimensions.hpp"

namespace heddle {
namespace {

constexpr size_t kKeptRemaps = 48;
constexpr int kMostJoins = 4;
constexpr ptrdiff_t kReorderedRank = 4;

void add_schedules(const Geometry& geometry, const Target& target, std::vector<Candidate<Schedule>>& all,
                   bool only_rows) {
  RemapSearch search(geometry, target);
  if (!only_rows) add_patch_schedules(search);
  add_row_schedules(search);
  std::vector<Candidate<Schedule>> found = search.release();
  shortlist(found, kKeptRemaps);
  for (Candidate<Schedule>& candidate : found) {
    geometry.complete(tiles_of(candidate.answer).tiling);
    all.push_back(std::move(candidate));
  }
}

/// Marks as uneven the dimensions along which a view flips, rolls or repeats the source's rows. Empty if
/// there is none, or if the elements are wide enough to do without a row schedule.
std::optional<Dimensions> with_wandering_rows(const Geometry& geometry) {
  constexpr int64_t kTriedExtent = 48;
  Dimensions dimensions = geometry.dimensions();
  const auto is_fixed = [](const Dimension& dimension) { return dimension.extent.is_constant(); };
  if (geometry.element_bytes(kLoad) >= kBankBytes || !std::ranges::all_of(dimensions, is_fixed) ||
      !geometry.has_plain_rows())
    return std::nullopt;
  for (size_t d = 0; d < dimensions.size(); ++d) {
    Extents tile(dimensions.size(), 1);
    tile[d] = std::min(kTriedExtent, geometry.extent(static_cast<int>(d)));
    dimensions[d].uneven =
        std::cmp_not_equal(d, geometry.order(kLoad).front()) && !geometry.has_true_strides(tile, kLoad);
  }
  return is_uneven(dimensions) ? std::optional(dimensions) : std::nullopt;
}

}  // namespace

std::vector<Candidate<Schedule>> remap_schedules(const FusedKernel& kernel, const Target& target) {
  std::vector<Candidate<Schedule>> all;
  const Geometry plain(kernel);
  const auto add_with_joins = [&](const Geometry& geometry, bool only_rows) {
    add_schedules(geometry, target, all, only_rows);
    Dimensions joined = geometry.dimensions();
    for (const Side side : {kStore, kLoad}) {
      for (int joins = 0; joins < kMostJoins && join_ragged_rows(joined, side); ++joins)
        add_schedules(Geometry(kernel, joined), target, all, only_rows);
    }
  };
  add_with_joins(plain, false);
  if (const std::optional<Dimensions> wandering = with_wandering_rows(plain))
    add_with_joins(Geometry(kernel, *wandering), true);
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
