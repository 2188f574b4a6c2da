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
  bool looped = false;  ///< It is reduced, and a team takes tiles along it in turn.
  /// Its parts follow each other on one side only, or the source has no stride along it.
  bool uneven = false;
  /// For each side, a power of two up to a line that divides the bytes between any two of its elements, if it
  /// is uneven or its stride is made of lengths.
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
  bool is_backwards = false;  ///< The grid starts with the last tile.
  /// So many teams share the tiles along the looped dimensions. Part p takes tiles p, p + parts, and so on.
  Size parts = 1;
  /// The extents of an elastic tile, which each launch works out. `tile` then has typical ones.
  Shape elastic = {};

  [[nodiscard]] Size tile_along(size_t dimension) const {
    return elastic.empty() ? Size(tile[dimension]) : elastic[dimension];
  }
  [[nodiscard]] int64_t margin_along(size_t dimension) const {
    return margin.empty() ? 0 : margin[dimension];
  }
  /// The dimensions, from that along which tiles follow each other.
  [[nodiscard]] std::vector<int> grid() const;
  /// So many teams apart are neighbours along a dimension.
  [[nodiscard]] Size teams_apart(size_t dimension) const;
  /// The tile with its margin.
  [[nodiscard]] std::vector<int64_t> box() const;
  [[nodiscard]] Size tiles_along(size_t dimension) const;
  /// Along all the looped dimensions together.
  [[nodiscard]] Size looped_tiles() const;
  /// The parts lie along the first looped dimension of the grid.
  [[nodiscard]] Size teams_along(size_t dimension) const;
  [[nodiscard]] Size team_count() const;
  /// The number of the team at hand...
  [[nodiscard]] Index team_number() const;
  /// ...and that of its tile among the looped ones.
  [[nodiscard]] Index looped_number() const;
};

inline constexpr int64_t kMostParts = 4096;

/// That of the team at hand.
inline Index part_number() { return Index::variable("part", kMostParts, kByBlock); }

/// Places the elements of the tile at hand in the array.
class TileLocator {
 public:
  /// With `ahead`, of the tile of a later team, or that of a later turn if the team loops.
  explicit TileLocator(const Tiling& tiling, int64_t ahead = 0);
  /// For results, which have one element along each looped dimension.
  static TileLocator after_loop(const Tiling& tiling);

  /// From coordinates along the dimensions, within the tile, to the array's. Live only inside the array.
  Site operator()(const Site& local) const;
  /// Whether a coordinate within the tile lies inside the array.
  [[nodiscard]] Condition inside(size_t dimension, const Index& local) const;
  [[nodiscard]] const Index& origin(size_t dimension) const { return origin_[dimension]; }
  /// Whether a tile that lies ahead is in the array.
  [[nodiscard]] const Condition& exists() const { return exists_; }
  /// What `part_number` stands for.
  [[nodiscard]] const Index& part() const { return part_; }

 private:
  const Tiling& tiling_;
  Coordinates origin_;
  Condition exists_;
  Index part_;
  bool is_after_loop_ = false;
};

}  // namespace heddle
