#include "generator/schedule/relay_room.hpp"

#include <algorithm>

#include "generator/fuse/overlap.hpp"

namespace heddle {
namespace {

constexpr size_t kMostRelayed = 5;
constexpr int64_t kMostRing = 128;
/// Without a ring, the entries between the first kernel and the last may fill this share of L2. Those that
/// two kernels load in turn are lost sooner.
constexpr double kPairsShare = 0.34;
constexpr double kChainsShare = 0.24;
/// An entry of more than this share of L2 is cut along the next axis too, if the kernels allow.
constexpr double kHandyShare = 1.0 / 16;

/// Whether all that a kernel stores is an array for the leading load of the next, and for no other.
bool hands_on(std::span<const FusedKernel> kernels) {
  const BufferArgument& between = kernels[0].ports[kStore].array.buffer;
  // A reduction's slots suit only the team that it was scheduled for.
  return between.role == BufferArgument::Role::workspace && !kernels[0].adds(kStore) &&
         std::ranges::none_of(kernels.first(2), &FusedKernel::has_reductions) &&
         std::ranges::count(kernels[0].ports, true, &Port::is_store) == 1 &&
         kernels[1].ports[kLoad].array.lies_in(between) && ports_in(kernels, between) == 2;
}

/// Whether the last kernel overwrites what an earlier one loads; nothing if it does so in a way that needs
/// them to have finished. Only an entry's own first load comes before its last store in a relay.
std::optional<bool> works_in_place(std::span<const FusedKernel> kernels, const Graph& graph) {
  const Array& input = kernels.front().ports[kLoad].array;
  const Array& output = kernels.back().ports[kStore].array;
  bool in_place = false;
  for (const Sink& sink : graph.sinks) {
    if (!sink.overwrites || ports_in(kernels.first(kernels.size() - 1), *sink.overwrites) == 0) continue;
    in_place = sink.array.lies_in(output.buffer) && ports_in(kernels, output.buffer) == 1 &&
               input.lies_in(*sink.overwrites) && ports_in(kernels, input.buffer) == 1 &&
               lie_alike(input, output) && input.planar == output.planar;
    if (!in_place) return std::nullopt;
  }
  return in_place;
}

bool keeps_entries(std::span<const FusedKernel> kernels, bool in_place) {
  return std::ranges::all_of(kernels, [&](const FusedKernel& kernel) {
    return ((&kernel == &kernels.front() && !in_place) || keeps_axis(kernel, kLoad, 0)) &&
           ((&kernel == &kernels.back() && !in_place) || keeps_axis(kernel, kStore, 0));
  });
}

/// Whether all the kernels cut that axis into tiles, and leave it as it is.
bool all_keep_axis(std::span<const FusedKernel> kernels, int axis) {
  const Shape& first = kernels.front().domain;
  return std::ranges::all_of(kernels, [&](const FusedKernel& kernel) {
    return axis + 1 < std::ssize(kernel.domain) && !kernel.whole.contains(axis) &&
           kernel.domain[axis] == first[axis] && keeps_axis(kernel, kLoad, axis) &&
           keeps_axis(kernel, kStore, axis);
  });
}

int count_entry_axes(std::span<const FusedKernel> kernels, const Target& target) {
  const Array& between = kernels.front().ports[kStore].array;
  const auto is_handy = [&](const Size& bytes) {
    return bytes.is_constant() && bytes.typical() <= kHandyShare * target.cache_bytes;
  };
  int axes = 1;
  while (all_keep_axis(kernels, axes - 1) && all_keep_axis(kernels, axes) &&
         !is_handy(entry_bytes(between, axes)))
    ++axes;
  return axes;
}

/// Whether memory would be given to the kernels so that the first stores to an output, in which all others
/// then work in place. Each tile then overwrites only what it has loaded itself.
bool stay_in_output(std::vector<FusedKernel> kernels, const Graph& graph, const RelaySpace& space) {
  allocate(kernels, graph, space);
  const std::span relayed = std::span(kernels).subspan(space.first_kernel);
  const BufferArgument& output = relayed.front().ports[kStore].array.buffer;
  const auto stays = [&](const FusedKernel& kernel) {
    return kernel.ports[kLoad].array.lies_in(output) && kernel.ports[kStore].array.lies_in(output) &&
           ports_in({&kernel, 1}, output) == 2;
  };
  return output.role == BufferArgument::Role::output && std::ranges::all_of(relayed.subspan(1), stays);
}

/// `bytes` are those of one entry, in all the arrays between the kernels.
RelayRoom room_in_output(size_t first, size_t count, const Size& entries, int64_t bytes,
                         const Target& target) {
  const double reach = target.cache_bytes * (count == 2 ? kPairsShare : kChainsShare);
  const double entries_reached = reach / static_cast<double>(bytes);
  // One large entry gains more from L2 than a short lag would.
  const int64_t least = kPairsShare * target.cache_bytes >= static_cast<double>(bytes) ? 1 : 0;
  RelayRoom room{.lag = std::clamp(static_cast<int64_t>(entries_reached), least, kMostRing / 2),
                 .least_entries = ceil_div(target.cache_bytes, bytes)};
  room.space = {first, room.is_used(entries) * counter_bytes(count, entries)};
  return room;
}

/// `largest` are the bytes of one entry in the largest of those arrays, whose room the rings must not exceed.
RelayRoom room_in_rings(size_t first, size_t count, const Size& entries, int64_t bytes, int64_t largest,
                        const Target& target) {
  RelayRoom room{.ring = std::min(target.cache_bytes / 2 / bytes, kMostRing)};
  room.lag = room.ring < kLeastRing ? 0 : room.ring / 2;
  const int64_t needed = counter_bytes(count, room.ring).constant() + room.ring * bytes +
                         kRingAlignment * static_cast<int64_t>(count);
  room.least_entries = std::max(ceil_div(needed, largest), ceil_div(target.cache_bytes, bytes));
  room.space = {first, room.is_used(entries) * needed};
  return room;
}

}  // namespace

Size entry_count(const Array& array, int axes) {
  return element_count(Shape(array.shape.begin(), array.shape.begin() + axes));
}

Size entry_bytes(Array array, int axes) {
  std::fill_n(array.shape.begin(), axes, 1);
  return array.dense_bytes();
}

std::optional<RelayRoom> relay_room(const std::vector<FusedKernel>& kernels, const Graph& graph,
                                    const Target& target) {
  std::span<const FusedKernel> relayed = std::span(kernels).last(1);
  while (relayed.size() < kernels.size() && hands_on(std::span(kernels).last(relayed.size() + 1)))
    relayed = std::span(kernels).last(relayed.size() + 1);
  if (relayed.size() < 2 || relayed.size() > kMostRelayed) return std::nullopt;
  const Array& first = relayed.front().ports[kStore].array;
  const int axes = count_entry_axes(relayed, target);
  if (std::ssize(first.shape) < axes) return std::nullopt;
  const Size entries = entry_count(first, axes);
  int64_t bytes = 0;
  int64_t largest = 1;
  for (const FusedKernel& kernel : relayed.subspan(1)) {
    const Array& between = kernel.ports[kLoad].array;
    if (std::ssize(between.shape) < axes ||
        !std::equal(first.shape.begin(), first.shape.begin() + axes, between.shape.begin()))
      return std::nullopt;
    const Size own = entry_bytes(between, axes);
    if (!own.is_constant() || own.constant() > target.cache_bytes) return std::nullopt;
    bytes += own.constant();
    largest = std::max(largest, own.constant());
  }
  const std::optional<bool> in_place = works_in_place(relayed, graph);
  if (bytes == 0 || !in_place || !keeps_entries(relayed, *in_place)) return std::nullopt;
  const size_t before = kernels.size() - relayed.size();
  RelayRoom room = room_in_output(before, relayed.size(), entries, bytes, target);
  if (!stay_in_output(kernels, graph, room.space))
    room = room_in_rings(before, relayed.size(), entries, bytes, largest, target);
  room.entry_axes = axes;
  room.in_place = *in_place;
  return room.lag == 0 || room.is_used(entries) == 0 ? std::nullopt : std::optional(room);
}

}  // namespace heddle
