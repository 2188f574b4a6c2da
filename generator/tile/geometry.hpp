// Shaping tiles, and spreading them over threads, so that accesses coalesce.
#pragma once

#include <map>

#include "generator/fuse/kernel.hpp"
#include "generator/fuse/strides.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

/// Along each dimension.
using Extents = std::vector<int64_t>;

int64_t volume(const Extents& extents);

/// What a schedule's search needs to know of the memory of a kernel's steering ports.
class Geometry {
 public:
  explicit Geometry(const FusedKernel& kernel);
  Geometry(const FusedKernel& kernel, Dimensions dimensions);

  [[nodiscard]] const FusedKernel& kernel() const { return kernel_; }
  [[nodiscard]] const Dimensions& dimensions() const { return dimensions_; }
  [[nodiscard]] const std::vector<int>& order(PortId port) const { return orders_[port]; }
  [[nodiscard]] size_t ports() const { return orders_.size(); }
  /// Whether threads that follow the order of `other` step across the rows of `port`.
  [[nodiscard]] bool lies_across(PortId port, PortId other) const;
  /// That of a launch size is huge.
  [[nodiscard]] int64_t extent(int dimension) const { return extents_[dimension]; }
  /// What one element of the tile takes in memory.
  [[nodiscard]] int element_bytes(PortId port) const { return element_bytes_[port]; }
  /// The terms that reductions gather through the port for each element of the tile.
  [[nodiscard]] const Stretches& gathered(PortId port) const { return gathered_[port]; }
  /// In such elements.
  [[nodiscard]] Size stride(PortId port, int dimension) const {
    return dimensions_[dimension].stride(port, element_bytes(port));
  }
  [[nodiscard]] Tiling tiling(const Extents& tile) const;
  /// Adds the dimensions, which a search leaves out of the many tilings that it drops again.
  void complete(Tiling& tiling) const;

  /// The smallest tile: the whole dimensions, as long as they are at that step.
  [[nodiscard]] Extents least_tile(StepId step) const;
  /// The tile with its whole dimensions as they are there.
  [[nodiscard]] Extents tile_at(Extents tile, StepId step) const;
  [[nodiscard]] Extents tile_of(Extents tile, PortId port) const {
    return tile_at(std::move(tile), kernel_.edge_of(port));
  }
  /// A tile that holds about so many contiguous bytes of each port that loads, and of each that stores.
  [[nodiscard]] Extents tile_for(std::array<int64_t, 2> contiguous_bytes) const;
  /// The tile, up to `factor` times as large, with its neighbours in the destination, or in a reduction's
  /// source.
  [[nodiscard]] Extents repeated(Extents tile, int64_t factor) const;
  [[nodiscard]] double contiguous_bytes(const Extents& tile, PortId port) const;
  [[nodiscard]] double tile_count(const Extents& tile, const Extents& margin = {}) const;
  /// The turns that a team takes in its loop.
  [[nodiscard]] double turns(const Tiling& tiling) const;
  [[nodiscard]] double team_count(const Tiling& tiling) const;
  /// How far apart in the grid a tile is from the one that continues its rows in a port.
  [[nodiscard]] double tiles_apart(const Tiling& tiling, PortId port) const;
  /// The share of all tiles' places that lie inside the array.
  [[nodiscard]] double fill(const Extents& tile, const Extents& margin) const;

  /// Walks the tile in a port's memory order, after a patch of it that each thread holds whole.
  [[nodiscard]] Distribution distribution(const Extents& tile, PortId port, const Extents& patch = {}) const;
  /// The least patch that is made of whole vectors of `width` elements in that port, if there is one.
  [[nodiscard]] std::optional<Extents> vector_patch(const Extents& tile, PortId port, int64_t width) const;
  /// The most elements that one access can take, as the builders will prove it.
  [[nodiscard]] int64_t vector_width(const Extents& tile, PortId port) const;
  /// Whether the source may be loaded by its addresses, and all else be done in the order of the one store.
  [[nodiscard]] bool has_plain_rows() const;
  /// Whether the dimensions' strides provably give the distances within any tile, and just beyond it. Along
  /// uneven dimensions the source is traced row by row, and needs none.
  [[nodiscard]] bool has_true_strides(const Extents& tile, PortId port) const;
  [[nodiscard]] bool has_true_strides_throughout(PortId port) const;

 private:
  [[nodiscard]] int64_t find_vector_width(const Extents& tile, PortId port) const;
  [[nodiscard]] std::vector<int> sharing(const Extents& tile) const;
  [[nodiscard]] double looped_tiles(const Extents& tile) const;
  [[nodiscard]] int64_t chunk(int dimension, int64_t wanted, int64_t granule) const;

  const FusedKernel& kernel_;
  Dimensions dimensions_;
  std::vector<std::vector<int>> orders_;
  Extents extents_;
  std::vector<int> element_bytes_;
  std::vector<Stretches> gathered_;
  mutable std::map<std::pair<Extents, PortId>, int64_t> widths_;
};

}  // namespace heddle
