#include "generator/plan/remap_schedules.hpp"

#include <cstdlib>

#include "generator/plan/patch_schedules.hpp"
#include "generator/plan/row_schedules.hpp"

namespace heddle {
namespace {

constexpr size_t kKeptRemaps = 48;
constexpr ptrdiff_t kReorderedRank = 4;

}  // namespace

std::vector<Candidate<Schedule>> remap_schedules(const Geometry& geometry, const Target& target) {
  RemapSearch search(geometry, target);
  add_patch_schedules(search);
  add_row_schedules(search);
  std::vector<Candidate<Schedule>> found = search.release();
  shortlist(found, kKeptRemaps);
  // The model cannot judge the order of the grid, which is left to the tuner.
  for (size_t i = getenv("XGRID") ? std::min<size_t>(4, found.size()) : 1; i-- > 0;) {
  Candidate<Schedule> reordered = found[i];
  tiles_of(reordered.answer).tiling.grid_order = kLoad;
  found.insert(found.begin() + std::min(std::ssize(found), kReorderedRank), std::move(reordered));
  }
  return found;
}

}  // namespace heddle
