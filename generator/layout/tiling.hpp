// How a kernel's array is cut into tiles, one for each block or cluster.
#pragma once

#include <array>

#include "generator/layout/condition.hpp"
#include "generator/support/hardware.hpp"

namespace heddle {

/// Which end of a kernel.
enum Side { kLoad, kStore };

/// A direction in which memory advances evenly on both sides of a kernel: an axis, a digit of one, or several
/// that follow each other in memory.
struct Dimension {
  struct Part {
    int axis;
    Size extent;
    Size weight;  ///< Of one step, along the axis.
  };

  std::vector<Part> parts;  ///< Slowest first.
  Size extent;
  /// The usual distance between neighbours, for each side. It steers schedules, and never addresses.
  std::array<Size, 2> stride_bytes;
  /// The same with a typical value for launch sizes, and a huge one where nothing moves.
  std::array<double, 2> distance{};
  /// One axis that lies in the tile from end to end. Its extent may change within the kernel.
  bool whole = false;
  bool uneven = false;  ///< Its parts follow each other on one side only.
  /// For each side, a power of two up to a line that divides the bytes between any two of its elements, if it
  /// is uneven.
  std::array<int64_t, 2> alignment{kLineBytes, kLineBytes};

  [[nodiscard]] Size stride(Side side, int element_bytes) const {
    return floor_div(stride_bytes[side], element_bytes);
  }
};

using Dimensions = std::vector<Dimension>;

bool is_uneven(const Dimensions& dimensions);

/// Positions in `dimensions`, from the nearest neighbours to the farthest on one side.
std::vector<int> memory_order(const Dimensions& dimensions, Side side);

struct Tiling {
  Dimensions dimensions;
  size_t rank = 0;              ///< Of the array.
  std::vector<int64_t> tile;    ///< Its extent along each dimension.
  std::vector<int64_t> margin;  ///< How far a tile may be drawn back along each; empty for none.
  Side grid_order = kStore;     ///< Consecutive tiles are neighbours in this side's memory.

  [[nodiscard]] int64_t margin_along(size_t dimension) const {
    return margin.empty() ? 0 : margin[dimension];
  }
  /// The tile with its margin.
  [[nodiscard]] std::vector<int64_t> box() const;
  [[nodiscard]] Size tiles_along(size_t dimension) const;
  [[nodiscard]] Size tile_count() const;
  /// The number of the tile at hand.
  [[nodiscard]] Index tile_number() const;
};

/// Places the elements of the tile at hand in the array.
class TileLocator {
 public:
  /// With `ahead`, of a later tile, which may lie beyond the array.
  explicit TileLocator(const Tiling& tiling, int64_t ahead = 0);

  /// From coordinates along the dimensions, within the tile, to the array's. Live only inside the array.
  Site operator()(const Site& local) const;
  /// Whether a coordinate within the tile lies inside the array.
  [[nodiscard]] Condition inside(size_t dimension, const Index& local) const;
  [[nodiscard]] const Index& origin(size_t dimension) const { return origin_[dimension]; }

 private:
  const Tiling& tiling_;
  Coordinates origin_;
};

}  // namespace heddle
