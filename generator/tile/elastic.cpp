#include "generator/tile/elastic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace heddle {
namespace {

constexpr size_t kMostElasticDimensions = 8;
/// Of an extent or a stride, with room to round it up to a tile in 32 bits.
constexpr int64_t kLargestElasticSize = (int64_t{1} << 31) - (1 << 20);
/// A source row that is shorter goes on along the next dimension, if that follows it in memory...
constexpr int64_t kShortRowBytes = 96;
/// ...but where lanes step along that one, longer rows that lay end to end would share too few banks.
constexpr int64_t kShortRowAcrossLanesBytes = 24;
/// Where one step covers so many stored elements, steps are not grouped into whole sectors.
constexpr int64_t kLongStoredRow = 64;
/// Modulo a line, rows of bytes that are so far apart put four lanes on one bank, and are moved further
/// apart.
constexpr std::array<int64_t, 3> kCrowdedPitches{55, 71, 85};
constexpr int64_t kSidestepBytes = 8;

class ElasticShaper {
 public:
  ElasticShaper(const Geometry& geometry, ElasticSchedule& schedule)
      : geometry_(geometry),
        schedule_(schedule),
        tile_(schedule.tiling.elastic),
        bytes_(geometry.element_bytes(kLoad)),
        word_(kBankBytes / bytes_),
        vector_(kWidestAccess / bytes_),
        period_(word_ == 1 ? 2 : vector_),
        loaded_(schedule.team.threads * kElasticVectors * vector_),
        capacity_(loaded_ * 5 / 4) {}

  void shape() {
    const size_t rank = geometry_.dimensions().size();
    for (Shape* sizes : {&tile_, &schedule_.joined, &schedule_.pitches, &schedule_.turn})
      sizes->assign(rank, 1);
    narrow_dimensions();
    take_source_row();
    for (const int d : geometry_.order(kStore)) grow(d);
    lay_out();
    cut_into_turns();
    schedule_.shared_bytes = capacity_ * bytes_;
    schedule_.tiling.tile = geometry_.tile_for({schedule_.row_bytes, schedule_.row_bytes});
  }

 private:
  [[nodiscard]] const Size& extent(int d) const { return schedule_.tiling.dimensions[d].extent; }

  [[nodiscard]] static Size abbreviated(const char* name, int d, const Size& formula, Range range) {
    return Size::abbreviation(fmt::format("{} {}", name, d), formula, range);
  }
  [[nodiscard]] Size abbreviated(const char* name, int d, const Size& formula) const {
    return abbreviated(name, d, formula, {1, loaded_});
  }

  void narrow_dimensions() {
    Tiling& tiling = schedule_.tiling;
    tiling.dimensions = geometry_.dimensions();
    tiling.rank = geometry_.kernel().domain.size();
    for (int d = 0; d < std::ssize(tile_); ++d) {
      tiling.dimensions[d].extent = abbreviated("extent", d, extent(d), {1, kLargestElasticSize});
      for (const Side side : {kLoad, kStore}) {
        schedule_.strides[side].push_back(abbreviated(side == kLoad ? "load stride" : "store stride", d,
                                                      geometry_.stride(side, d), {0, kLargestElasticSize}));
      }
    }
  }

  /// The steps along a dimension that make whole sectors of the destination, if it is dense up to there.
  [[nodiscard]] Size steps_in_stored_sectors(int d) const {
    const Size bytes = schedule_.strides[kStore][d] * geometry_.element_bytes(kStore);
    Size steps = 1;
    for (int64_t unit = kSectorBytes; unit > 1; unit /= 2)
      steps = steps + kSectorBytes / unit * is_below(0, floor_mod(bytes, unit));
    return steps;
  }

  /// An extent up to `most` that leaves the last tile nearly as full as the others. It is a multiple of
  /// `granule` unless that takes half of `most`.
  [[nodiscard]] Size even_share(const char* name, int d, const Size& most, const Size& granule) const {
    const auto own = [&](const char* part, const Size& formula) {
      return abbreviated(fmt::format("{} {}", name, part).c_str(), d, formula);
    };
    const Size limit = own("limit", most);
    const Size wanted = own("granule", granule);
    const Size step =
        own("step", max(wanted * is_below(2 * wanted, limit + 1) * is_below(limit, extent(d)), 1));
    const Size tiles = ceil_div(extent(d), floor_div(limit, step) * step);
    return own("extent", ceil_div(ceil_div(extent(d), tiles), step) * step);
  }

  /// The source's rows are cut between sectors, unless they make so few tiles that this would unbalance
  /// those.
  [[nodiscard]] Size steps_in_loaded_sectors(int d) const {
    constexpr int64_t kFewTiles = 4;
    if (d != geometry_.order(kLoad).front()) return 1;
    return max(kSectorBytes / bytes_ * is_below(kFewTiles * schedule_.row_bytes / bytes_, extent(d)), 1);
  }

  void take_source_row() {
    const int64_t wanted = schedule_.row_bytes / bytes_;
    Size row = 1;
    Size is_joined = 1;
    for (const int d : geometry_.order(kLoad)) {
      // A row that is a little longer than wanted is not cut in two.
      const Size most = floor_div(
          wanted + wanted / 2 * is_below(row * geometry_.dimensions()[d].extent, 3 * wanted / 2 + 1), row);
      tile_[d] = even_share("least", d, max(most, 1), steps_in_loaded_sectors(d));
      const int64_t short_bytes =
          d == geometry_.order(kStore).front() ? kShortRowAcrossLanesBytes : kShortRowBytes;
      const Size joins =
          geometry_.stride(kLoad, d) == row ? is_below(row, std::min(short_bytes / bytes_, wanted)) : 0;
      schedule_.joined[d] = is_joined = abbreviated("joined", d, is_joined * joins, {0, 1});
      row = row * geometry_.dimensions()[d].extent;
    }
  }

  /// The product of the tile's extents along the source's rows, or across them, but for one dimension.
  [[nodiscard]] Size product(bool along_rows, int but) const {
    Size all = 1;
    for (int d = 0; d < std::ssize(tile_); ++d) {
      if (d != but)
        all = all * max(tile_[d] * (along_rows ? schedule_.joined[d] : 1 - schedule_.joined[d]), 1);
    }
    return all;
  }

  /// As far as the threads' vectors reach, and shared memory has room.
  void grow(int d) {
    const Size row = abbreviated("other row", d, product(true, d));
    const Size rows = abbreviated("other rows", d, product(false, d));
    const Size vectors = floor_div(loaded_ / vector_, rows);
    const Size room = floor_div(capacity_ - vector_, rows);
    // A row takes the vectors that stick out at its ends, and is then padded to its place among the banks.
    const int64_t slack = 2 * (vector_ - 1) + period_ + word_ + (bytes_ == 1 ? kSidestepBytes : 0);
    const Size along = floor_div(min(vectors * vector_ - (vector_ - 1), room - slack), row);
    const Size across = min(floor_div(vectors, vectors_over(row, vector_)), floor_div(room, row + slack));
    const Size& joined = schedule_.joined[d];
    tile_[d] =
        even_share("tile", d, joined * along + (1 - joined) * across,
                   max(steps_in_loaded_sectors(d),
                       steps_in_stored_sectors(d) * is_below(schedule_.strides[kStore][d], kLongStoredRow)));
  }

  void lay_out() {
    Size row = 1;
    for (const int d : geometry_.order(kLoad)) {
      schedule_.pitches[d] = row;
      row = abbreviated("row", d, row * max(tile_[d] * schedule_.joined[d], 1));
    }
    const Size one_row = row + 2 * (vector_ - 1);
    Size taken = one_row;
    for (const int d : geometry_.order(kStore)) {
      const Size& joined = schedule_.joined[d];
      // Rows that are an odd number of words apart spread the lanes over the banks. Later dimensions keep as
      // near to that pattern as the source's strides allow.
      const Size is_first = is_below(taken, one_row + 1);
      const Size wanted = word_ + floor_mod(schedule_.strides[kLoad][d], word_);
      const Size padded = abbreviated(
          "padded", d, taken + floor_mod(wanted - taken, word_ + (period_ - word_) * is_first), {});
      Size pitch = padded;
      for (const int64_t crowded : std::span(kCrowdedPitches).first(bytes_ == 1 ? kCrowdedPitches.size() : 0))
        pitch = pitch + kSidestepBytes * is_first * is_below(floor_mod(padded - crowded, kLineBytes), 1);
      schedule_.pitches[d] =
          abbreviated("pitch", d, joined * schedule_.pitches[d] + (1 - joined) * pitch, {1, capacity_});
      const Size steps = (1 - joined) * is_below(1, tile_[d]);
      taken = abbreviated("taken", d, max(taken, steps * tile_[d] * schedule_.pitches[d]), {1, capacity_});
    }
  }

  void cut_into_turns() {
    Size left = kElasticSlots * schedule_.team.threads;
    for (const int d : geometry_.order(kStore)) {
      schedule_.turn[d] = abbreviated("turn", d, min(tile_[d], left));
      left = abbreviated("slots left", d, floor_div(left, schedule_.turn[d]));
    }
  }

  const Geometry& geometry_;
  ElasticSchedule& schedule_;
  Shape& tile_;
  int bytes_;
  // In elements.
  int64_t word_;
  int64_t vector_;
  int64_t period_;    ///< The distance between rows is chosen modulo this.
  int64_t loaded_;    ///< By all the threads' vectors.
  int64_t capacity_;  ///< Of shared memory.
};

}  // namespace

bool may_be_elastic(const Geometry& geometry) {
  const FusedKernel& kernel = geometry.kernel();
  const DType held = kernel.ports[kLoad].array.dtype;
  const Dimensions& dimensions = geometry.dimensions();
  if (kernel.has_transforms() || kernel.has_reductions() || is_complex(held) || bytes_of(held) > kBankBytes ||
      dimensions.empty() || dimensions.size() > kMostElasticDimensions || !geometry.has_plain_rows() ||
      kernel.is_padded(kLoad))
    return false;
  const auto is_strided = [&](Side side) {
    const auto runs_forwards = [&](const Dimension& dimension) {
      return dimension.stride_bytes[side].range().least >= 0;
    };
    return geometry.element_bytes(side) == kernel.ports[side].array.plane_bytes() &&
           std::ranges::all_of(dimensions, runs_forwards) && geometry.has_true_strides_throughout(side);
  };
  return geometry.stride(kLoad, geometry.order(kLoad).front()) == 1 && is_strided(kLoad) &&
         is_strided(kStore);
}

Size has_elastic_sizes(const Geometry& geometry) {
  Size largest = 0;
  for (int d = 0; d < std::ssize(geometry.dimensions()); ++d)
    largest = max(max(largest, geometry.dimensions()[d].extent),
                  max(geometry.stride(kLoad, d), geometry.stride(kStore, d)));
  return is_below(largest, kLargestElasticSize + 1);
}

void shape_elastic_tile(const Geometry& geometry, ElasticSchedule& schedule) {
  ElasticShaper(geometry, schedule).shape();
}

}  // namespace heddle
