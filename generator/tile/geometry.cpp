#include "generator/tile/geometry.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "generator/emit/chain.hpp"
#include "generator/tile/dimensions.hpp"

namespace heddle {
namespace {

constexpr int64_t kLaunchExtent = int64_t{1} << 24;

int bytes_in_memory(const KernelPlan& plan, Side side) {
  // A complex value may be two reals there, and a real one half of a complex one.
  const Array& array = plan.array(side);
  int bytes = array.contiguous_bytes();
  for (const Step& step : side == kLoad ? plan.load_steps() : plan.store_steps()) {
    if (step.as<Step::AsComplex>() || (step.as<Step::AsReal>() && side == kStore)) bytes *= 2;
    if (step.as<Step::AsReal>() && side == kLoad) bytes /= 2;
  }
  return std::clamp(bytes, bytes_of(component_of(array.dtype)), kWidestAccess);
}

}  // namespace

int64_t volume(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
}

Geometry::Geometry(const KernelPlan& plan) : Geometry(plan, find_dimensions(plan)) {}

Geometry::Geometry(const KernelPlan& plan, Dimensions dimensions)
    : plan_(plan), dimensions_(std::move(dimensions)) {
  for (const Side side : {kLoad, kStore}) {
    orders_[side] = memory_order(dimensions_, side);
    element_bytes_[side] = bytes_in_memory(plan, side);
  }
  for (const Dimension& dimension : dimensions_) {
    extents_.push_back(dimension.extent.is_constant() ? dimension.extent.constant() : kLaunchExtent);
  }
}

Tiling Geometry::tiling(const Extents& tile) const {
  Tiling tiles{.tile = tile};
  complete(tiles);
  return tiles;
}

void Geometry::complete(Tiling& tiling) const {
  tiling.dimensions = dimensions_;
  tiling.rank = plan_.shape_at(plan_.load_end).size();
}

Extents Geometry::tile_at(Extents tile, size_t position) const {
  return plan_.tile_at(dimensions_, std::move(tile), position);
}

Extents Geometry::least_tile(size_t position) const {
  return tile_at(Extents(dimensions_.size(), 1), position);
}

/// Near `wanted` and a multiple of `granule`, and so that the last tile is not mostly empty.
int64_t Geometry::chunk(int dimension, int64_t wanted, int64_t granule) const {
  const int64_t extent = extents_[dimension];
  const auto binary = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(ceil_div(wanted * 3, 4))));
  if (2 * extent <= 3 * wanted) return extent;
  if (extent % binary == 0 || extent >= 12 * binary) return binary;
  granule = std::min(granule, binary);
  for (int64_t step = 4 * granule; step >= granule; step /= 2) {
    for (int64_t tried = round_up(ceil_div(wanted * 3, 4), step); 2 * tried <= 3 * wanted; tried += step) {
      if (extent % tried == 0) return tried;
    }
  }
  return std::min(round_up(ceil_div(extent, (extent + wanted / 2) / wanted), granule), extent);
}

Extents Geometry::tile_for(std::array<int64_t, 2> contiguous_bytes) const {
  Extents tile = least_tile(plan_.load_end);
  Extents granule(tile.size(), 1);
  for (const Side side : {kLoad, kStore}) {
    const Extents least = least_tile(plan_.edge(side));
    int64_t bytes = element_bytes_[side];
    for (const int d : orders_[side]) {
      if (4 * bytes > 3 * contiguous_bytes[side]) break;
      const int64_t wanted = ceil_div(contiguous_bytes[side], bytes);
      if (!dimensions_[d].whole) {
        tile[d] = std::max(tile[d], wanted);
        granule[d] = std::max(granule[d], kSectorBytes / std::gcd(kSectorBytes, bytes));
        if (2 * extents_[d] > 3 * wanted) break;
      }
      bytes *= dimensions_[d].whole ? least[d] : extents_[d];
    }
  }
  for (int d = 0; d < std::ssize(tile); ++d) {
    if (!dimensions_[d].whole && tile[d] > 1) tile[d] = chunk(d, tile[d], granule[d]);
  }
  return tile;
}

Extents Geometry::repeated(Extents tile, int64_t factor) const {
  for (const int d : orders_[kStore]) {
    if (dimensions_[d].whole) continue;
    const int64_t steps = ceil_div(extents_[d], tile[d]);
    // Parts of rows are fastest if they start on a large power of two.
    const auto binary = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(factor)));
    if (d == orders_[kStore].front() && factor < steps && extents_[d] % (tile[d] * binary) == 0)
      factor = binary;
    tile[d] = std::min(tile[d] * ceil_div(steps, ceil_div(steps, factor)), extents_[d]);
    factor = std::max<int64_t>(factor / steps, 1);
  }
  return tile;
}

double Geometry::contiguous_bytes(const Extents& tile, Side side) const {
  double bytes = element_bytes_[side];
  for (const int d : orders_[side]) {
    // The nearest dimension is the best that there is, even if it has gaps.
    const double distance = d == orders_[side].front() ? bytes : dimensions_[d].distance[side];
    if (distance > bytes) break;
    bytes += distance * static_cast<double>(tile[d] - 1);
  }
  return bytes;
}

double Geometry::tile_count(const Extents& tile, const Extents& margin) const {
  double count = 1;
  for (size_t d = 0; d < tile.size(); ++d) {
    if (!dimensions_[d].whole)
      count *= static_cast<double>(ceil_div(extents_[d] + (margin.empty() ? 0 : margin[d]), tile[d]));
  }
  return count;
}

double Geometry::tiles_apart(const Tiling& tiling, Side side) const {
  const auto tiles_along = [&](int d) {
    return dimensions_[d].whole ? 1 : ceil_div(extents_[d], tiling.tile[d]);
  };
  const auto next = std::ranges::find_if(orders_[side], [&](int d) { return tiles_along(d) > 1; });
  double apart = 1;
  for (const int d : orders_[tiling.grid_order]) {
    if (next == orders_[side].end() || d == *next) break;
    apart *= static_cast<double>(tiles_along(d));
  }
  return apart;
}

double Geometry::fill(const Extents& tile, const Extents& margin) const {
  double full_tiles = 1;
  for (size_t d = 0; d < tile.size(); ++d) {
    if (!dimensions_[d].whole) full_tiles *= static_cast<double>(extents_[d]) / static_cast<double>(tile[d]);
  }
  return full_tiles / tile_count(tile, margin);
}

Distribution Geometry::distribution(const Extents& tile, Side side, const Extents& patch) const {
  Distribution result;
  for (const bool in_patch : {true, false}) {
    for (const int d : orders_[side]) {
      const int64_t low = patch.empty() ? 1 : patch[d];
      const Digit digit = in_patch ? Digit{d, low, 1} : Digit{d, tile[d] / low, low};
      if (digit.extent == 1) continue;
      result.order.push_back(static_cast<int>(result.digits.size()));
      result.digits.push_back(digit);
    }
  }
  result.run = volume(patch);
  return result;
}

std::optional<Extents> Geometry::vector_patch(const Extents& tile, Side side, int64_t width) const {
  Extents patch(tile.size(), 1);
  for (const int d : orders_[side]) {
    if (width == 1) break;
    if (tile[d] % width != 0 && tile[d] < extents_[d]) return std::nullopt;
    patch[d] = tile[d] % width == 0 ? width : tile[d];
    width /= std::gcd(width, patch[d]);
  }
  return patch;
}

int64_t Geometry::vector_width(const Extents& tile, Side side) const {
  const int bytes = element_bytes_[side];
  const Tiling tiles = tiling(tile);
  const TileLocator locate(tiles);
  Distribution walk = distribution(tile_at(tile, plan_.edge(side)), side);
  for (walk.run = std::min(plan_.array(side).alignment, kWidestAccess) / bytes; walk.run > 1; walk.run /= 2) {
    if (walk.elements() % walk.run != 0) continue;
    const std::vector<Site> sites = walk.sites({static_cast<int>(walk.elements() / walk.run)}, tile.size());
    const auto offset = [&](int64_t slot) { return trace(plan_, side, locate(sites[slot]).at).byte_offset; };
    const Index first = offset(0);
    const Index last = offset(walk.run - 1);
    const Index span = (walk.run - 1) * bytes;
    if (last - first == span && is_multiple(first, walk.run * bytes)) return walk.run;
    if (first - last == span && is_multiple(last, walk.run * bytes)) return walk.run;
  }
  return 1;
}

bool Geometry::has_true_strides(const Extents& tile, Side side) const {
  const Tiling tiles = tiling(tile);
  const TileLocator locate(tiles);
  Coordinates at;
  Index distance;
  for (size_t d = 0; d < tile.size(); ++d) {
    at.push_back(Index::variable("along " + std::to_string(d), tile[d] == 1 ? 1 : 2 * tile[d], kByThread));
    distance = distance + at.back() * dimensions_[d].stride_bytes[side];
  }
  const auto offset = [&](const Coordinates& local) {
    return trace(plan_, side, locate({local, {}}).at).byte_offset;
  };
  return offset(at) - offset(Coordinates(at.size())) == distance;
}

}  // namespace heddle
