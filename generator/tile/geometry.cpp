#include "generator/tile/geometry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "generator/builders/access.hpp"
#include "generator/fuse/routes.hpp"
#include "generator/tile/dimensions.hpp"

namespace heddle {
namespace {

constexpr int64_t kLaunchExtent = int64_t{1} << 24;

int bytes_in_memory(const FusedKernel& kernel, PortId port) {
  // A complex value may be two reals there, and a real one half of a complex one.
  const Array& array = kernel.ports[port].array;
  const Route& route = kernel.ports[port].route;
  int bytes = array.plane_bytes();
  for (const StepId id : route.pushed) bytes *= kernel.steps[id].as<Step::AsReal>() ? 2 : 1;
  for (auto id = route.pulled.rbegin(); id != route.pulled.rend(); ++id) {
    if (kernel.steps[*id].as<Step::AsComplex>()) bytes *= 2;
    if (kernel.steps[*id].as<Step::AsReal>()) bytes /= 2;
  }
  return std::clamp(bytes, bytes_of(component_of(array.dtype)), kWidestAccess);
}

int64_t expected_extent(const FusedKernel& kernel, const Dimension& dimension) {
  const Size& extent = dimension.extent;
  if (extent.is_constant()) return extent.constant();
  const auto is_guessed = [&](const std::string& name) { return kernel.guesses.contains(name); };
  const bool is_known =
      (kernel.finishes && dimension.looped) || std::ranges::all_of(extent.names(), is_guessed);
  return std::clamp<int64_t>(is_known ? std::llround(extent.typical()) : extent.range().most, 1,
                             kLaunchExtent);
}

}  // namespace

int64_t volume(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
}

Geometry::Geometry(const FusedKernel& kernel) : Geometry(kernel, find_dimensions(kernel)) {}

Geometry::Geometry(const FusedKernel& kernel, Dimensions dimensions)
    : kernel_(kernel), dimensions_(std::move(dimensions)) {
  for (PortId port = 0; port < kernel.steering; ++port) {
    orders_.push_back(memory_order(dimensions_, port));
    element_bytes_.push_back(bytes_in_memory(kernel, port));
    pattern_of(kernel, port, &gathered_.emplace_back());
  }
  for (const Dimension& dimension : dimensions_) extents_.push_back(expected_extent(kernel, dimension));
}

Tiling Geometry::tiling(const Extents& tile) const {
  Tiling tiles{.tile = tile};
  complete(tiles);
  return tiles;
}

void Geometry::complete(Tiling& tiling) const {
  tiling.dimensions = dimensions_;
  tiling.rank = kernel_.domain.size();
  tiling.sharing = sharing(tiling.tile);
  if (!kernel_.looped.empty()) tiling.grid_order = kLoad;
}

/// The dimensions along which a load that L2 cannot keep does not move. Tiles that are far apart along them
/// lose nothing by following each other if they are few, or have long rows.
std::vector<int> Geometry::sharing(const Extents& tile) const {
  constexpr double kLeastRowBytes = 1024;
  constexpr int64_t kFewStreams = 8;
  std::vector<int> found;
  for (int d = 0; d < std::ssize(dimensions_); ++d) {
    if (dimensions_[d].looped) continue;
    if (!kernel_.looped.empty() && dimensions_[d].stride_bytes[kLoad] == 0) {
      found.push_back(d);
      continue;
    }
    bool is_shared = false;
    for (PortId port = 0; port < ports(); ++port) {
      is_shared = is_shared || (dimensions_[d].stride_bytes[port] == 0 &&
                                kernel_.ports[port].array.dense_bytes().typical() > kLargestCachedBytes);
    }
    if (is_shared && !dimensions_[d].whole && 2 * dimensions_[d].distance[kStore] > kLargestCachedBytes &&
        (extents_[d] <= kFewStreams ||
         std::min(contiguous_bytes(tile, kLoad), contiguous_bytes(tile, kStore)) >= kLeastRowBytes))
      found.push_back(d);
  }
  return found;
}

bool Geometry::lies_across(PortId port, PortId other) const {
  return !dimensions_.empty() && orders_[port].front() != orders_[other].front() &&
         dimensions_[orders_[other].front()].stride_bytes[port] != 0;
}

Extents Geometry::tile_at(Extents tile, StepId step) const {
  return kernel_.tile_at(dimensions_, std::move(tile), step);
}

Extents Geometry::least_tile(StepId step) const { return tile_at(Extents(dimensions_.size(), 1), step); }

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
  Extents tile = least_tile(kernel_.edge_of(kLoad));
  Extents granule(tile.size(), 1);
  for (PortId port = 0; port < ports(); ++port) {
    if (kernel_.is_result(port)) continue;
    const Extents least = least_tile(kernel_.edge_of(port));
    const int64_t row_bytes = contiguous_bytes[kernel_.ports[port].is_store ? kStore : kLoad];
    int64_t bytes = element_bytes_[port];
    for (const int d : orders_[port]) {
      if (4 * bytes > 3 * row_bytes || (port > kStore && dimensions_[d].stride_bytes[port] == 0)) break;
      const int64_t wanted = ceil_div(row_bytes, bytes);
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
  const std::vector<int>& order = orders_[kernel_.has_reductions() ? kLoad : kStore];
  for (const int d : order) {
    if (dimensions_[d].whole) continue;
    const int64_t steps = ceil_div(extents_[d], tile[d]);
    // Parts of rows are fastest if they start on a large power of two.
    const auto binary = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(factor)));
    if (d == order.front() && factor < steps && extents_[d] % (tile[d] * binary) == 0) factor = binary;
    tile[d] = std::min(tile[d] * ceil_div(steps, ceil_div(steps, factor)), extents_[d]);
    factor = std::max<int64_t>(factor / steps, 1);
  }
  return tile;
}

double Geometry::contiguous_bytes(const Extents& tile, PortId port) const {
  double bytes = element_bytes_[port];
  for (const int d : orders_[port]) {
    // The nearest dimension is the best that there is, even if it has gaps.
    const double distance = d == orders_[port].front() ? bytes : dimensions_[d].distance[port];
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

double Geometry::looped_tiles(const Extents& tile) const {
  double count = 1;
  for (size_t d = 0; d < tile.size(); ++d) {
    if (dimensions_[d].looped) count *= static_cast<double>(ceil_div(extents_[d], tile[d]));
  }
  return count;
}

double Geometry::turns(const Tiling& tiling) const {
  return std::ceil(looped_tiles(tiling.tile) / tiling.parts.typical());
}

double Geometry::team_count(const Tiling& tiling) const {
  return tile_count(tiling.tile, tiling.margin) / looped_tiles(tiling.tile) * tiling.parts.typical();
}

double Geometry::tiles_apart(const Tiling& tiling, PortId port) const {
  const auto tiles_along = [&](int d) {
    return dimensions_[d].whole ? 1 : ceil_div(extents_[d], tiling.tile[d]);
  };
  const auto next = std::ranges::find_if(orders_[port], [&](int d) { return tiles_along(d) > 1; });
  double apart = 1;
  for (const int d : orders_[tiling.grid_order]) {
    if (next == orders_[port].end() || d == *next) break;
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

Distribution Geometry::distribution(const Extents& tile, PortId port, const Extents& patch) const {
  Distribution result;
  for (const bool in_patch : {true, false}) {
    for (const int d : orders_[port]) {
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

std::optional<Extents> Geometry::vector_patch(const Extents& tile, PortId port, int64_t width) const {
  Extents patch(tile.size(), 1);
  for (const int d : orders_[port]) {
    if (width == 1) break;
    if (tile[d] % width != 0 && tile[d] < extents_[d]) return std::nullopt;
    patch[d] = tile[d] % width == 0 ? width : tile[d];
    width /= std::gcd(width, patch[d]);
  }
  return patch;
}

int64_t Geometry::vector_width(const Extents& tile, PortId port) const {
  const auto [entry, is_new] = widths_.try_emplace({tile, port});
  if (is_new) entry->second = find_vector_width(tile, port);
  return entry->second;
}

int64_t Geometry::find_vector_width(const Extents& tile, PortId port) const {
  const int bytes = element_bytes_[port];
  const Tiling tiles = tiling(tile);
  const TileLocator locate(tiles);
  Distribution walk = distribution(tile_of(tile, port), port);
  for (walk.run = std::min(kernel_.ports[port].array.alignment, kWidestAccess) / bytes; walk.run > 1;
       walk.run /= 2) {
    if (walk.elements() % walk.run != 0) continue;
    const std::vector<Site> sites = walk.sites({static_cast<int>(walk.elements() / walk.run)}, tile.size());
    const auto offset = [&](int64_t slot) {
      return trace(kernel_, port, locate(sites[slot]).at).byte_offset;
    };
    const Index first = offset(0);
    const Index last = offset(walk.run - 1);
    const Index span = (walk.run - 1) * bytes;
    if (last - first == span && is_multiple(first, walk.run * bytes)) return walk.run;
    if (first - last == span && is_multiple(last, walk.run * bytes)) return walk.run;
  }
  return 1;
}

bool Geometry::has_plain_rows() const {
  if (!kernel_.index_steps().empty()) return false;
  const auto is_view = [&](StepId id) { return kernel_.steps[id].as<View>() != nullptr; };
  for (PortId port = kStore + 1; port < kernel_.ports.size(); ++port) {
    if (kernel_.ports[port].is_store || (port < ports() && lies_across(port, kStore))) return false;
  }
  const auto is_plain = [&](Side side) {
    const Array& array = kernel_.ports[side].array;
    const auto runs_forwards = [](const Size& step) { return step.range().least >= 0; };
    // Two planes may be misaligned in two ways.
    return array.alignment >= (array.planar ? kWidestAccess : array.plane_bytes()) && !array.aliased &&
           !array.is_empty() && runs_forwards(array.offset) &&
           std::ranges::all_of(array.strides, runs_forwards);
  };
  return std::ranges::all_of(kernel_.ports[kLoad].route.pulled, is_view) && is_plain(kLoad) &&
         is_plain(kStore);
}

bool Geometry::has_true_strides(const Extents& tile, PortId port) const {
  const Tiling tiles = tiling(tile);
  const TileLocator locate(tiles);
  Coordinates at;
  Coordinates from(tile.size());
  Index distance;
  for (size_t d = 0; d < tile.size(); ++d) {
    const bool is_traced = port == kLoad && dimensions_[d].uneven;
    at.push_back(Index::variable("along " + std::to_string(d),
                                 tile[d] == 1 || is_traced ? tile[d] : 2 * tile[d], kByThread));
    if (is_traced) from[d] = at[d];
    distance = distance + (at[d] - from[d]) * dimensions_[d].stride_bytes[port];
  }
  const auto offset = [&](const Coordinates& local) {
    return trace(kernel_, port, locate({local, {}}).at).byte_offset;
  };
  return offset(at) - offset(from) == distance;
}

bool Geometry::has_true_strides_throughout(PortId port) const {
  Coordinates at(kernel_.domain.size());
  Index distance;
  for (const Dimension& dimension : dimensions_) {
    Size stride = dimension.stride_bytes[port];
    for (size_t i = dimension.parts.size(); i-- > 0;) {
      const Dimension::Part& part = dimension.parts[i];
      const Index digit = Index::variable(fmt::format("along {} by {}", part.axis, part.weight.to_string()),
                                          part.extent.range().most, kByThread);
      at[part.axis] = at[part.axis] + digit * part.weight;
      distance = distance + digit * stride;
      stride = stride * part.extent;
    }
  }
  return trace(kernel_, port, at).byte_offset - trace(kernel_, port, Coordinates(at.size())).byte_offset ==
         distance;
}

}  // namespace heddle
