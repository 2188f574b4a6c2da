// Where the rows of a row schedule's tile lie in memory.
//
// Coordinates, and positions in a row, count from the start of the tile's margin. Offsets count elements from
// an aligned address.
#pragma once

#include "generator/builders/kernel_builder.hpp"
#include "generator/fuse/kernel.hpp"
#include "generator/layout/division.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

/// One row of the tile. Its position 0 lies at `start`.
struct Row {
  Site site;  ///< With 0 for the dimensions that it runs along.
  Index start;
  Index first;    ///< The position of its first slot...
  Index aligned;  ///< ...and that slot's offset.
};

/// The rows of the tile at hand on one side.
class TileRows {
 public:
  TileRows(KernelBuilder& builder, const FusedKernel& kernel, const RowSchedule& schedule,
           const TileLocator& locate, Side side);

  [[nodiscard]] const Array& memory() const { return memory_; }
  /// Whether the tile may have an element before this offset, or one from it on.
  [[nodiscard]] Condition may_start_before(const Index& offset) const;
  [[nodiscard]] Condition may_reach(const Index& offset) const;
  /// The positions that lie inside the array.
  [[nodiscard]] const Index& begin() const { return begin_; }
  [[nodiscard]] const Index& end() const { return end_; }
  [[nodiscard]] int64_t length() const { return element_count(digits_).constant(); }
  /// Of a stored row: the position at which its tile starts.
  [[nodiscard]] int64_t margin() const { return margin_; }
  /// How far an element lies past an aligned address, less what the strides account for.
  [[nodiscard]] Index phase(const Coordinates& at) const;

  /// From a slot of the side's distribution.
  [[nodiscard]] Row row_of(Site slot) const;
  [[nodiscard]] Coordinates in_tile(const Row& row, const Index& position) const;
  [[nodiscard]] Coordinates in_array(const Row& row, const Index& position) const;

 private:
  [[nodiscard]] size_t rank() const { return tiling_.tile.size(); }
  [[nodiscard]] Index corner() const { return corner_.quotient * skew_ + corner_.remainder; }
  /// From coordinates that leave the margin out.
  [[nodiscard]] Index offset_of(const Coordinates& at) const;
  /// How far an element lies from where the strides put it, along uneven dimensions.
  [[nodiscard]] Index drift(const Coordinates& at) const;

  const FusedKernel& kernel_;
  Side side_;
  bool uneven_;
  const Tiling& tiling_;
  const TileLocator& locate_;
  const std::vector<int>& along_;
  int64_t skew_;
  Array memory_;
  std::vector<Size> strides_;
  Shape digits_;  ///< Of a position, slowest first.
  Division corner_;
  Index begin_;
  Index end_;
  int64_t margin_ = 0;
};

}  // namespace heddle
