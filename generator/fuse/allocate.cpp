#include "generator/fuse/allocate.hpp"

#include <algorithm>

#include "generator/fuse/overlap.hpp"

namespace heddle {
namespace {

constexpr int64_t kWorkspaceAlignment = 256;

enum Home { kDestination, kFirstHalf, kSecondHalf };

bool can_lend(const Array& owner, const Array& guest) {
  const bool is_dense = owner.strides == dense_strides(owner.shape) && owner.offset == 0 && !owner.planar;
  return is_dense && owner.alignment >= bytes_of(component_of(guest.dtype)) &&
         (owner.dense_bytes() - guest.dense_bytes()).range().least >= 0;
}

/// The home of each kernel's result, chosen from the last backwards.
std::vector<Home> choose_homes(const std::vector<Part>& parts, bool may_borrow) {
  std::vector<Home> homes(parts.size(), kDestination);
  for (size_t i = parts.size() - 1; i > 0; --i) {
    const KernelPlan& reader = parts[i].plan;
    const bool fits = may_borrow && can_lend(parts.back().plan.destination, reader.source);
    if ((fits || homes[i] != kDestination) && tiles_keep_apart(reader)) {
      homes[i - 1] = homes[i];
    } else if (fits && homes[i] != kDestination) {
      homes[i - 1] = kDestination;
    } else {
      homes[i - 1] = homes[i] == kFirstHalf ? kSecondHalf : kFirstHalf;
    }
  }
  return homes;
}

void copy_back(std::vector<Part>& parts) {
  Array& result = parts.front().plan.destination;
  const Array destination = result;
  result = dense_array("workspace", result.shape, result.dtype, {BufferArgument::Role::workspace});
  parts.push_back(
      {{result, destination}, "in place, one block would overwrite what another has yet to read"});
}

}  // namespace

Size place_intermediates(std::vector<Part>& parts, bool in_place) {
  KernelPlan* first = &parts.front().plan;
  const bool first_may_alias = !in_place || tiles_keep_apart(*first);
  if (parts.size() == 1 && !first_may_alias) {
    first->swaps = swaps_in_pairs(*first);
    if (!first->swaps) copy_back(parts);
    first = &parts.front().plan;
  }
  std::vector<Home> homes = choose_homes(parts, true);
  if (homes.front() == kDestination && !first_may_alias) homes = choose_homes(parts, false);
  if (in_place && homes.front() == kDestination) first->source.aliased = first->destination.aliased = true;

  std::array<Size, 3> bytes;
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    const Size needed = parts[i].plan.destination.dense_bytes();
    Size& room = bytes[homes[i]];
    if ((room - needed).range().least < 0)
      room = (needed - room).range().least >= 0 ? needed : max(room, needed);
  }
  const Size second_offset = ceil_div(bytes[kFirstHalf], kWorkspaceAlignment) * kWorkspaceAlignment;
  const Array& destination = parts.back().plan.destination;
  for (size_t i = 1; i < parts.size(); ++i) {
    KernelPlan& reader = parts[i].plan;
    for (Array* array : {&parts[i - 1].plan.destination, &reader.source}) {
      if (homes[i - 1] == kSecondHalf) array->buffer.byte_offset = second_offset;
      if (homes[i - 1] != kDestination) continue;
      std::tie(array->name, array->buffer, array->alignment) =
          std::tie(destination.name, destination.buffer, destination.alignment);
    }
    if (homes[i - 1] == homes[i]) reader.source.aliased = reader.destination.aliased = true;
  }
  return bytes[kSecondHalf] == 0 ? bytes[kFirstHalf] : second_offset + bytes[kSecondHalf];
}

}  // namespace heddle
