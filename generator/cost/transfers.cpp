#include "generator/cost/transfers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "generator/fuse/strides.hpp"

namespace heddle {
namespace {

constexpr int64_t kWaveTiles = 64;
constexpr int64_t kManyRows = 512;
constexpr double kPagesApartBytes = 65536;

/// How many of a thread's elements lie side by side.
int64_t vector_elements(const Walk& walk, int element_bytes) {
  int64_t width = 1;
  for (int64_t k = 1; k < walk.run && width < walk.widest; ++k)
    width += address_of(walk, k) == width * element_bytes ? 1 : 0;
  return width >= walk.widest ? walk.widest : int64_t{1} << std::ilogb(width);
}

double distinct(std::array<int64_t, kWarp> addresses, size_t count, int granule) {
  for (int64_t& address : addresses) address /= granule;
  return static_cast<double>(std::unique(addresses.begin(), addresses.begin() + count) - addresses.begin());
}

/// Of the contiguous rows of a tile.
struct RowShape {
  double bytes;
  int64_t alignment;
  int64_t next_tile;  ///< How far within a line the rows of a neighbouring tile may start.
  bool are_far_apart;
};

RowShape row_shape(const Geometry& geometry, PortId port, const Extents& tile) {
  const double bytes = geometry.contiguous_bytes(tile, port);
  int64_t next_tile = 0;
  int64_t next_row = kLineBytes;
  double apart = 0;
  for (int d = 0; d < std::ssize(tile); ++d) {
    const Dimension& dimension = geometry.dimensions()[d];
    const double distance = dimension.distance[port];
    const auto step = static_cast<int64_t>(std::fmod(distance, kLineBytes));
    if (distance >= bytes)
      next_row |= step | dimension.alignment[geometry.kernel().ports[port].is_store ? kStore : kLoad];
    if (distance > bytes && tile[d] >= kManyRows) apart = apart == 0 ? distance : std::min(apart, distance);
    if (!dimension.whole && tile[d] < geometry.extent(d)) next_tile |= step * tile[d] % kLineBytes;
  }
  return {bytes, int64_t{1} << std::countr_zero(static_cast<uint64_t>(next_row | next_tile)), next_tile,
          apart >= kPagesApartBytes};
}

}  // namespace

int64_t address_of(const Walk& walk, int64_t number) {
  int64_t address = 0;
  for (const auto& [stride, extent] : walk.digits) {
    if (number == 0) break;
    address += number % extent * stride;
    number /= extent;
  }
  return address;
}

void add_divisions(Work& work, const Distribution& distribution) {
  if (broken_row(distribution, distribution.takers_among(work.threads)) == 0) return;
  work.instructions += 10.0 * static_cast<double>(distribution.rounds(work.threads) * work.threads) / kWarp;
}

Walk walk_of(const Geometry& geometry, PortId port, const Distribution& distribution, int threads) {
  Walk walk{.run = distribution.run, .slots = distribution.rounds(threads) * distribution.run};
  for (const int position : distribution.order) {
    const Digit& digit = distribution.digits[position];
    // An axis past the dimensions is the position in a row.
    const bool is_nearest =
        digit.axis == geometry.order(port).front() || digit.axis == std::ssize(geometry.dimensions());
    double distance = geometry.element_bytes(port);
    if (!is_nearest) {
      const Dimension& dimension = geometry.dimensions()[digit.axis];
      distance = port > kStore && dimension.stride_bytes[port] == 0 ? 0 : dimension.distance[port];
    }
    walk.divides = walk.divides || (!is_nearest && geometry.dimensions()[digit.axis].uneven);
    walk.digits.emplace_back(static_cast<int64_t>(std::min<double>(distance, kApartBytes)) * digit.weight,
                             digit.extent);
  }
  return walk;
}

void add_transfer(Work& work, const Geometry& geometry, PortId port, const Extents& tile, const Walk& walk) {
  constexpr int kSamples = 3;
  const int bytes = geometry.element_bytes(port);
  const int64_t width = vector_elements(walk, bytes);
  int64_t runs = 1;
  for (const auto& digit : walk.digits) runs *= digit.second;
  runs /= walk.run;
  const RowShape rows = row_shape(geometry, port, tile);

  const auto lanes = static_cast<size_t>(std::min<int64_t>(runs, kWarp));
  double sectors = 0;
  double lines = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    const int64_t first = runs / kWarp * sample / kSamples * kWarp;
    std::array<int64_t, kWarp> addresses{};
    for (size_t lane = 0; lane < lanes; ++lane) {
      const int64_t number = (first + static_cast<int64_t>(lane)) * walk.run + sample * width % walk.run;
      addresses[lane] = address_of(walk, number) + (walk.alignment == 0 ? rows.next_tile * sample : 0);
    }
    std::sort(addresses.begin(), addresses.begin() + lanes);
    sectors += distinct(addresses, lanes, kSectorBytes) / kSamples;
    lines += distinct(addresses, lanes, kLineBytes) / kSamples;
  }

  const auto accesses =
      static_cast<double>(runs * walk.run) / static_cast<double>(width * static_cast<int64_t>(lanes));
  const auto useful = static_cast<double>(runs * walk.run * bytes);
  const double overfetch =
      walk.alignment != 0 ? 0 : std::max(accesses * sectors * kSectorBytes / useful - 1, 0.0);
  const int64_t alignment = std::max(rows.alignment, walk.alignment);
  const FusedKernel& kernel = geometry.kernel();
  const bool is_store = kernel.ports[port].is_store;
  work.transfers[port] = {is_store,
                          is_store || port == kLoad ? 0 : 1 - kernel.distinct_share(port),
                          useful,
                          overfetch,
                          accesses * std::max(lines, static_cast<double>(width * bytes * kWarp) / kLineBytes),
                          rows.bytes,
                          geometry.contiguous_bytes(geometry.repeated(tile, kWaveTiles), port),
                          alignment,
                          alignment < kSectorBytes ? 1.0 : 0.0,
                          rows.are_far_apart};
  work.instructions += (walk.divides ? 8.0 : 2.0) * static_cast<double>(walk.slots) /
                       static_cast<double>(width) * work.threads / kWarp;
}

}  // namespace heddle
