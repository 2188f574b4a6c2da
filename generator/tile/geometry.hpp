// Shaping tiles, and spreading them over threads, so that accesses coalesce.
#pragma once

#include "generator/graph/step.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

/// Along each dimension.
using Extents = std::vector<int64_t>;

int64_t volume(const Extents& extents);

/// What a schedule's search needs to know of a kernel's memory.
class Geometry {
 public:
  explicit Geometry(const KernelPlan& plan);
  Geometry(const KernelPlan& plan, Dimensions dimensions);

  [[nodiscard]] const KernelPlan& plan() const { return plan_; }
  [[nodiscard]] const Dimensions& dimensions() const { return dimensions_; }
  [[nodiscard]] const std::vector<int>& order(Side side) const { return orders_[side]; }
  /// That of a launch size is huge.
  [[nodiscard]] int64_t extent(int dimension) const { return extents_[dimension]; }
  /// What one element of the tile takes in memory.
  [[nodiscard]] int element_bytes(Side side) const { return element_bytes_[side]; }
  /// In such elements.
  [[nodiscard]] Size stride(Side side, int dimension) const {
    return dimensions_[dimension].stride(side, element_bytes(side));
  }
  [[nodiscard]] Tiling tiling(const Extents& tile) const;
  /// Adds the dimensions, which a search leaves out of the many tilings that it drops again.
  void complete(Tiling& tiling) const;

  /// The smallest tile: the whole dimensions, as long as they are before step `position`.
  [[nodiscard]] Extents least_tile(size_t position) const;
  /// The tile with its whole dimensions as they are there.
  [[nodiscard]] Extents tile_at(Extents tile, size_t position) const;
  /// A tile that holds about so many contiguous bytes on each side.
  [[nodiscard]] Extents tile_for(std::array<int64_t, 2> contiguous_bytes) const;
  /// The tile, up to `factor` times as large, with its neighbours in the destination.
  [[nodiscard]] Extents repeated(Extents tile, int64_t factor) const;
  [[nodiscard]] double contiguous_bytes(const Extents& tile, Side side) const;
  [[nodiscard]] double tile_count(const Extents& tile, const Extents& margin = {}) const;
  /// How far apart in the grid a tile is from the one that continues its rows on a side.
  [[nodiscard]] double tiles_apart(const Tiling& tiling, Side side) const;
  /// The share of all tiles' places that lie inside the array.
  [[nodiscard]] double fill(const Extents& tile, const Extents& margin) const;

  /// Walks the tile in a side's memory order, after a patch of it that each thread holds whole.
  [[nodiscard]] Distribution distribution(const Extents& tile, Side side, const Extents& patch = {}) const;
  /// The least patch that is made of whole vectors of `width` elements on that side, if there is one.
  [[nodiscard]] std::optional<Extents> vector_patch(const Extents& tile, Side side, int64_t width) const;
  /// The most elements that one access can take, as the builders will prove it.
  [[nodiscard]] int64_t vector_width(const Extents& tile, Side side) const;
  /// Whether the dimensions' strides provably give the distances within any tile, and just beyond it.
  [[nodiscard]] bool has_true_strides(const Extents& tile, Side side) const;

 private:
  [[nodiscard]] int64_t chunk(int dimension, int64_t wanted, int64_t granule) const;

  const KernelPlan& plan_;
  Dimensions dimensions_;
  std::array<std::vector<int>, 2> orders_;
  Extents extents_;
  std::array<int, 2> element_bytes_{};
};

}  // namespace heddle
