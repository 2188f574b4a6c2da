#include "generator/emit/tile_rows.hpp"

#include <algorithm>

#include "generator/builders/array.hpp"
#include "generator/fuse/routes.hpp"

namespace heddle {

TileRows::TileRows(KernelBuilder& builder, const FusedKernel& kernel, const RowSchedule& schedule,
                   const TileLocator& locate, Side side)
    : kernel_(kernel),
      side_(side),
      uneven_(side == kLoad && is_uneven(schedule.tiling.dimensions)),
      tiling_(schedule.tiling),
      locate_(locate),
      along_(schedule.along[side]),
      skew_(schedule.skew[side]),
      memory_(flattened(builder, kernel.ports[side].array, side == kStore, schedule.skew[side])) {
  const Array& array = kernel.ports[side].array;
  Index corner = memory_.phase + offset_of(Coordinates(rank()));
  for (size_t d = 0; d < rank(); ++d) {
    strides_.push_back(tiling_.dimensions[d].stride(side, array.plane_bytes()));
    corner = corner - strides_[d] * tiling_.margin_along(d);
  }
  // Left whole, the corner cancels against the drift.
  corner_ = uneven_ ? Division{0, corner} : divide(corner, skew_);

  const std::vector<int64_t> box = tiling_.box();
  const int top = along_.back();
  int64_t inner = 1;
  for (const int d : along_) {
    digits_.insert(digits_.begin(), box[d]);
    inner *= d == top ? 1 : tiling_.tile[d];
  }
  const Index before = tiling_.margin_along(top) - locate.origin(top);
  const int64_t most = digits_.front().constant();
  begin_ = max(before, 0) * inner;
  end_ = assume_below(min(before + tiling_.dimensions[top].extent, most), most + 1) * inner;
  margin_ = side == kStore ? tiling_.margin_along(top) * inner : 0;
}

Index TileRows::offset_of(const Coordinates& at) const {
  return kernel_.ports[side_].array.offset_of(trace(kernel_, side_, locate_({at, {}}).at).site.at);
}

Index TileRows::drift(const Coordinates& at) const {
  if (!uneven_) return 0;
  Coordinates moved(rank());
  for (size_t d = 0; d < rank(); ++d) {
    if (tiling_.dimensions[d].uneven) moved[d] = at[d] - tiling_.margin_along(d);
  }
  return offset_of(moved) - offset_of(Coordinates(rank())) - dot(moved, strides_);
}

Index TileRows::phase(const Coordinates& at) const {
  return uneven_ ? divide(corner() + drift(at), skew_).remainder : corner_.remainder;
}

Condition TileRows::may_start_before(const Index& offset) const {
  return uneven_ ? Condition() : Condition::less(corner(), offset);
}

Condition TileRows::may_reach(const Index& offset) const {
  if (uneven_) return {};
  Index last = corner();
  const std::vector<int64_t> box = tiling_.box();
  for (size_t d = 0; d < rank(); ++d) last = last + strides_[d] * (box[d] - 1);
  return Condition::less(offset, last + 1);
}

Row TileRows::row_of(Site slot) const {
  slot.at.resize(rank());
  for (int d = 0; d < std::ssize(slot.at); ++d) {
    if (std::ranges::find(along_, d) == along_.end())
      slot.live = slot.live && locate_.inside(d, slot.at[d] - tiling_.margin_along(d));
  }
  const Index start = corner_.remainder + dot(slot.at, strides_) + drift(slot.at);
  const Division vectors = divide(start + margin_, skew_);
  return {std::move(slot), corner_.quotient * skew_ + start, margin_ - vectors.remainder,
          (corner_.quotient + vectors.quotient) * skew_};
}

Coordinates TileRows::in_tile(const Row& row, const Index& position) const {
  Coordinates at = row.site.at;
  const Coordinates digits = unflatten(position, digits_);
  for (size_t i = 0; i < along_.size(); ++i) at[along_[i]] = digits[along_.size() - 1 - i];
  return at;
}

Coordinates TileRows::in_array(const Row& row, const Index& position) const {
  Coordinates at = in_tile(row, position);
  for (size_t d = 0; d < rank(); ++d) at[d] = at[d] - tiling_.margin_along(d);
  return locate_({at, {}}).at;
}

}  // namespace heddle
