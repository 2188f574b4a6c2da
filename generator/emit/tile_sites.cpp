#include "generator/emit/tile_sites.hpp"

#include <algorithm>

#include "generator/fuse/routes.hpp"
#include "generator/layout/division.hpp"

namespace heddle {

std::vector<Site> TileSites::of_port(PortId port) const {
  const Distribution& distribution =
      program_.schedule.distributions[partners_ && port <= kStore ? 1 - port : port];
  const size_t axes = tiling_.tile.size();
  if (!is_skewed(port)) return distribution.sites(program_.schedule.team, axes);
  // Each warp's stores start on a sector.
  const Index corner = trace(kernel_, port, locate_({Coordinates(axes), {}}).at).byte_offset;
  const int64_t run_bytes = distribution.run * kernel_.ports[port].array.plane_bytes();
  const Index skew = divide(divide(corner, run_bytes).quotient, kSectorBytes / run_bytes).remainder;
  return distribution.clamped_sites(program_.schedule.team, axes, skew);
}

Site TileSites::in_domain(const Site& in_tile) const {
  Site site = locate_(in_tile);
  if (!kernel_.swaps) return site;
  const std::vector<Size> strides = dense_strides(kernel_.domain);
  const Coordinates partner = trace(kernel_, kLoad, site.at).site.at;
  // An element that is its own partner is moved once.
  site.live =
      site.live && Condition::less(dot(site.at, strides), dot(partner, strides) + (partners_ ? 0 : 1));
  if (partners_) site.at = partner;
  return site;
}

Site TileSites::in_tile(StepId step, const Site& site, Site origin) const {
  const std::vector<int>& axes = kernel_.segments[kernel_.segment_of(step)].axes;
  for (size_t d = 0; d < origin.at.size(); ++d) {
    if (!tiling_.dimensions[d].whole) continue;
    const auto axis = std::ranges::find(axes, tiling_.dimensions[d].parts.front().axis);
    origin.at[d] = axis == axes.end() ? Index() : site.at[axis - axes.begin()];
  }
  // The array's ends need no guard within a tile. Coordinates that a skew has moved need all of theirs.
  const bool varies =
      std::ranges::any_of(origin.at, [](const Index& at) { return (at.variation() & ~kByThread) != 0; });
  return {std::move(origin.at), varies ? site.live : site.live.per_thread()};
}

ExchangeSpace TileSites::space_of(const tile::Exchange& exchange, StepId shaped_like) const {
  ExchangeSpace space{.dtype = kernel_.steps[exchange.step].dtype,
                      .by_shuffles = exchange.way == tile::Exchange::Way::shuffles};
  std::vector<Digit> digits;
  if (program_.patches && exchange.use == tile::Exchange::Use::spine)
    digits = program_.patches->exchange_digits;
  const bool has_patches = !digits.empty();
  for (const int64_t extent :
       has_patches ? std::vector<int64_t>() : kernel_.tile_at(tiling_.dimensions, tiling_.tile, shaped_like))
    digits.push_back({static_cast<int>(digits.size()), extent, 1});
  for (const PortId port : std::set<PortId>{kLoad, kStore, exchange.from.port, exchange.to.port}) {
    const std::vector<int> order = memory_order(tiling_.dimensions, port);
    std::ranges::sort(digits, {}, [&](const Digit& digit) {
      return std::pair(std::ranges::find(order, digit.axis), digit.weight);
    });
    if (std::ranges::count(space.orders, digits) == 0) space.orders.push_back(digits);
  }
  return space;
}

}  // namespace heddle
