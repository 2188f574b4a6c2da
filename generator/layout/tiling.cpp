#include "generator/layout/tiling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "generator/layout/division.hpp"

namespace heddle {
namespace {

constexpr int64_t kMostBlocks = std::numeric_limits<int32_t>::max();

}  // namespace

bool is_uneven(const Dimensions& dimensions) { return std::ranges::any_of(dimensions, &Dimension::uneven); }

std::vector<int> memory_order(const Dimensions& dimensions, PortId port) {
  std::vector<int> order(dimensions.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {}, [&](int dimension) { return dimensions[dimension].distance[port]; });
  return order;
}

std::vector<int> Tiling::grid() const {
  std::vector<int> order = memory_order(dimensions, grid_order);
  std::stable_partition(order.begin(), order.end(),
                        [&](int d) { return std::ranges::count(sharing, d) > 0; });
  return order;
}

std::vector<int64_t> Tiling::box() const {
  std::vector<int64_t> extents = tile;
  for (size_t d = 0; d < margin.size(); ++d) extents[d] += margin[d];
  return extents;
}

Size Tiling::tiles_along(size_t dimension) const {
  if (dimensions[dimension].whole) return 1;
  const Size extent = dimensions[dimension].extent + margin_along(dimension);
  return extent.divided_exactly(tile_along(dimension)).value_or(ceil_div(extent, tile_along(dimension)));
}

Size Tiling::looped_tiles() const {
  Size count = 1;
  for (size_t dimension = 0; dimension < dimensions.size(); ++dimension) {
    if (dimensions[dimension].looped) count = count * tiles_along(dimension);
  }
  return count;
}

Size Tiling::teams_along(size_t dimension) const {
  if (!dimensions[dimension].looped) return tiles_along(dimension);
  const std::vector<int> order = grid();
  return std::cmp_equal(dimension, *std::ranges::find_if(order, [&](int d) { return dimensions[d].looped; }))
             ? parts
             : 1;
}

Size Tiling::teams_apart(size_t dimension) const {
  Size apart = 1;
  const std::vector<int> order = grid();
  const auto own = std::ranges::find(order, dimension);
  for (auto d = order.begin(); d != own; ++d) apart = apart * teams_along(*d);
  if (elastic.empty()) return apart;
  // Elastic tiles that cut a source row into a few pieces come first, while L2 has the sectors that they
  // share.
  constexpr int64_t kFewPieces = 8;
  const auto cut = std::ranges::find(order, memory_order(dimensions, kLoad).front());
  const Size leads = is_below(teams_along(*cut), kFewPieces + 1);
  return own > cut    ? apart
         : own == cut ? max(apart * (1 - leads), 1)
                      : apart * max(teams_along(*cut) * leads, 1);
}

Size Tiling::team_count() const {
  Size count = 1;
  for (size_t dimension = 0; dimension < dimensions.size(); ++dimension)
    count = count * teams_along(dimension);
  return count;
}

Index Tiling::team_number() const {
  return Index::variable("tile", std::min(team_count().range().most, kMostBlocks), kByBlock);
}

Index Tiling::looped_number() const {
  return Index::variable("looped_tile", std::max<int64_t>(looped_tiles().range().most, 1), kByBlock);
}

TileLocator::TileLocator(const Tiling& tiling, int64_t ahead)
    : tiling_(tiling), origin_(tiling.dimensions.size()) {
  std::vector<int> slowest_first = tiling.grid();
  std::ranges::reverse(slowest_first);
  const auto place = [&](const Index& number, Size (Tiling::*count_along)(size_t) const) {
    Shape grid;
    for (const int dimension : slowest_first) grid.push_back((tiling.*count_along)(dimension));
    const Coordinates digits = unflatten(number, grid);
    for (size_t i = 0; i < digits.size(); ++i)
      origin_[slowest_first[i]] = assume_below(digits[i], std::max<int64_t>(grid[i].range().most, 1));
  };
  const bool loops = std::ranges::any_of(tiling.dimensions, &Dimension::looped);
  const Index team = tiling.team_number() + (loops ? 0 : tiling.is_backwards ? -ahead : ahead);
  if (tiling.elastic.empty()) {
    place(tiling.is_backwards ? assume_below(team, tiling.team_number().range().most + 1) : team,
          &Tiling::teams_along);
  } else {
    const auto narrow = [](const char* name, size_t d, const Size& count) {
      return Size::abbreviation(name + std::to_string(d), count, {1, kMostBlocks});
    };
    for (size_t d = 0; d < origin_.size(); ++d) {
      const Index steps = divide(team, narrow("teams apart ", d, tiling.teams_apart(d))).quotient;
      origin_[d] = divide(steps, narrow("tiles ", d, tiling.tiles_along(d))).remainder;
    }
  }
  std::erase_if(slowest_first, [&](int d) { return !tiling.dimensions[d].looped; });
  if (loops) {
    part_ = origin_[slowest_first.back()];
    const Index looped = tiling.looped_number() + tiling.parts * ahead;
    place(looped, &Tiling::tiles_along);
    exists_ = Condition::less(looped, tiling.looped_tiles());
  } else {
    exists_ = tiling.is_backwards ? Condition::less(-1, team) : Condition::less(team, tiling.team_count());
  }
  for (size_t d = 0; d < origin_.size(); ++d) origin_[d] = origin_[d] * tiling.tile_along(d);
}

TileLocator TileLocator::after_loop(const Tiling& tiling) {
  TileLocator locator(tiling);
  locator.is_after_loop_ = true;
  return locator;
}

Condition TileLocator::inside(size_t dimension, const Index& local) const {
  const Size& extent = tiling_.dimensions[dimension].extent;
  const Size tile = tiling_.tile_along(dimension);
  const Index position = origin_[dimension] + local;
  const Condition started = local.range().least < 0 ? Condition::less(-1, position) : Condition();
  const bool may_overhang = local.range().most >= tile.range().least ||
                            tiling_.margin_along(dimension) != 0 || !extent.divided_exactly(tile);
  return may_overhang ? started && Condition::less(position, extent) : started;
}

Site TileLocator::operator()(const Site& local) const {
  Site site{Coordinates(tiling_.rank), local.live};
  for (size_t d = 0; d < origin_.size(); ++d) {
    const Dimension& dimension = tiling_.dimensions[d];
    if (dimension.looped && is_after_loop_) continue;
    const Index position = origin_[d] + local.at[d];
    if (dimension.whole) {
      site.at[dimension.parts.front().axis] = position;
      continue;
    }
    site.live = site.live && inside(d, local.at[d]);
    Shape extents;
    for (const Dimension::Part& part : dimension.parts) extents.push_back(part.extent);
    const Coordinates digits = unflatten(position, extents);
    for (size_t i = 0; i < digits.size(); ++i) {
      Index& coordinate = site.at[dimension.parts[i].axis];
      coordinate = coordinate + digits[i] * dimension.parts[i].weight;
    }
  }
  return site;
}

}  // namespace heddle
