// How a kernel's array is cut into tiles, one for each block or cluster.
#pragma once

#include <array>

#include "generator/layout/condition.hpp"
#include "generator/support/hardware.hpp"

namespace heddle {

/// Numbers the arrays that a kernel loads and stores.
using PortId = size_t;

/// The two ends of a piece of work. As ports, they are a kernel's leading load and its leading store.
enum Side { kLoad, kStore };

/// A direction in which memory advances evenly in all the ports that steer a kernel: an axis of its domain, a
/// digit of one, or several that follow each other in memory.
struct Dimension {
  struct Part {
    int axis;
    Size extent;
    Size weight;  ///< Of one step, along the axis.
  };

  std::vector<Part> parts;  ///< Slowest first.
  Size extent;
  /// The usual distance between neighbours, for each port. It steers schedules, and never addresses.
  std::vector<Size> stride_bytes = {};
  /// The same with a typical value for launch sizes, and a huge one where nothing moves.
  std::vector<double> distance = {};
  /// One axis that lies in the tile from end to end. Its extent may change within the kernel.
  bool whole = false;
  bool uneven = false;  ///< Its parts follow each other on one side only.
  /// For each side, a power of two up to a line that divides the bytes between any two of its elements, if it
  /// is uneven.
  std::array<int64_t, 2> alignment{kLineBytes, kLineBytes};

  [[nodiscard]] Size stride(PortId port, int element_bytes) const {
    return floor_div(stride_bytes[port], element_bytes);
  }
};

using Dimensions = std::vector<Dimension>;

bool is_uneven(const Dimensions& dimensions);

/// Positions in `dimensions`, from the nearest neighbours to the farthest in one port.
std::vector<int> memory_order(const Dimensions& dimensions, PortId port);

struct Tiling {
  Dimensions dimensions;
  size_t rank = 0;              ///< Of the domain.
  std::vector<int64_t> tile;    ///< Its extent along each dimension.
  std::vector<int64_t> margin;  ///< How far a tile may be drawn back along each; empty for none.
  Side grid_order = kStore;     ///< Consecutive tiles are neighbours in this side's memory...
  /// ...after those along these dimensions, which share what some large port loads, while L2 has it.
  std::vector<int> sharing = {};

  [[nodiscard]] int64_t margin_along(size_t dimension) const {
    return margin.empty() ? 0 : margin[dimension];
  }
  /// The dimensions, from that along which tiles follow each other.
  [[nodiscard]] std::vector<int> grid() const;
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
