#include "generator/fuse/allocate.hpp"

#include <algorithm>
#include <map>

#include "generator/fuse/overwrite.hpp"
#include "generator/fuse/strides.hpp"

namespace heddle {
namespace {

constexpr int64_t kWorkspaceAlignment = 256;

/// An array between kernels, from the one that writes it to the last that reads it.
struct Lifetime {
  Array array;
  size_t first;
  size_t last;
};

/// Memory that such arrays take in turn: an output, or a stretch of the workspace.
struct Home {
  std::optional<Array> output;
  /// Arrays are placed from the last backwards. This is the one that is written next, and by which kernel.
  Array next;
  size_t taken_from;
  /// The array that an output overwrites, and the last kernel to read that.
  std::optional<std::pair<BufferArgument, size_t>> holds_until = {};
  Size bytes = 0;
  bool is_apart = false;  ///< Kernels read it while a relay is running.
};

Size larger(const Size& a, const Size& b) {
  if ((a - b).range().least >= 0) return a;
  return (b - a).range().least >= 0 ? b : max(a, b);
}

bool can_lend(const Array& owner, const Array& guest) {
  return owner.is_dense() && owner.alignment >= bytes_of(component_of(guest.dtype)) &&
         (owner.dense_bytes() - guest.allocated_bytes()).range().least >= 0;
}

/// The strides under which the kernel's leading load would find each element where the port then stores it. A
/// trip that finishes an axis puts its digits in order, and needs to move nothing if they already lie so.
/// Empty unless the array would still be packed, with rows of so many bytes or more.
std::optional<std::vector<Size>> strides_as_stored(const FusedKernel& kernel, PortId store,
                                                   int least_row_bytes) {
  const Port& load = kernel.ports[kLoad];
  Array array = load.array;
  if (!load.route.pulled.empty() || array.shape.empty() || !array.is_dense()) return std::nullopt;
  const Pattern pattern = pattern_of(kernel, store);
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (array.shape[axis] == 1) continue;
    const Size bytes = fastest_stride(pattern[kernel.segments[load.segment].axes[axis]]);
    array.strides[axis] = bytes.divided_exactly(bytes_of(array.dtype)).value_or(0);
  }
  const auto rows_of = [](const Array& one) {
    Size row = 1;
    for (size_t axis = one.shape.size(); axis-- > 0 && (one.shape[axis] == 1 || one.strides[axis] == row);)
      row = row * one.shape[axis];
    return row.typical() * bytes_of(one.dtype);
  };
  if (!array.is_packed() || rows_of(array) < least_row_bytes) return std::nullopt;
  return array.strides;
}

class Allocator {
 public:
  Allocator(std::vector<FusedKernel>& kernels, const Graph& graph, const std::optional<RelaySpace>& relay,
            bool is_frugal)
      : kernels_(kernels), relay_(relay), is_frugal_(is_frugal) {
    for (const Sink& sink : graph.sinks) {
      if (std::ranges::count_if(
              graph.sinks, [&](const Sink& other) { return other.array.lies_in(sink.array.buffer); }) > 1)
        continue;
      Home& home = homes_.emplace_back(Home{sink.array, sink.array, users_of(sink.array.buffer).front()});
      const std::vector<size_t> readers =
          sink.overwrites ? users_of(*sink.overwrites) : std::vector<size_t>();
      if (!readers.empty()) home.holds_until = {*sink.overwrites, readers.back()};
    }
  }

  Size allocate() {
    std::map<int, size_t> home_of;
    for (const Lifetime& array : lifetimes()) {
      const size_t number = home_of[array.array.buffer.index] = find_home(array);
      Home& home = homes_[number];
      home.next = array.array;
      home.taken_from = home.is_apart ? 0 : array.first;
      if (!home.output) home.bytes = larger(home.bytes, array.array.allocated_bytes());
    }
    std::vector<Size> offsets(homes_.size());
    Size end = 0;
    for (const bool apart : {false, true}) {
      for (size_t number = 0; number < homes_.size(); ++number) {
        if (homes_[number].output || homes_[number].is_apart != apart) continue;
        offsets[number] = ceil_div(end, kWorkspaceAlignment) * kWorkspaceAlignment;
        end = offsets[number] + homes_[number].bytes;
      }
      if (relay_ && !apart) end = max(end, relay_->bytes);
    }
    for (FusedKernel& kernel : kernels_) {
      for (Port& port : kernel.ports) {
        Array& array = port.array;
        if (array.buffer.role != BufferArgument::Role::workspace) continue;
        const size_t number = home_of.at(array.buffer.index);
        array.buffer = {.role = BufferArgument::Role::workspace, .byte_offset = offsets[number]};
        if (const std::optional<Array>& output = homes_[number].output)
          std::tie(array.name, array.buffer, array.alignment) =
              std::tie(output->name, output->buffer, output->alignment);
      }
    }
    return end;
  }

 private:
  [[nodiscard]] std::vector<size_t> users_of(const BufferArgument& buffer) const {
    std::vector<size_t> users;
    for (size_t number = 0; number < kernels_.size(); ++number) {
      if (std::ranges::any_of(kernels_[number].ports,
                              [&](const Port& port) { return port.array.lies_in(buffer); }))
        users.push_back(number);
    }
    return users;
  }

  /// Those that are read latest come first.
  [[nodiscard]] std::vector<Lifetime> lifetimes() const {
    std::map<int, Lifetime> by_buffer;
    for (size_t number = 0; number < kernels_.size(); ++number) {
      for (const Port& port : kernels_[number].ports) {
        if (port.array.buffer.role == BufferArgument::Role::workspace)
          by_buffer.try_emplace(port.array.buffer.index, Lifetime{port.array, number, number})
              .first->second.last = number;
      }
    }
    std::vector<Lifetime> all;
    for (auto& entry : by_buffer) all.push_back(std::move(entry.second));
    std::ranges::stable_sort(all, std::greater(), &Lifetime::last);
    return all;
  }

  size_t find_home(const Lifetime& array) {
    const bool is_apart = relay_ && array.first < relay_->first_kernel && array.last >= relay_->first_kernel;
    for (const bool in_place : {true, false}) {
      for (size_t number = 0; number < homes_.size() && !is_apart; ++number) {
        const Home& home = homes_[number];
        if ((in_place ? home.taken_from == array.last : home.taken_from > array.last) &&
            (!home.output || can_lend(*home.output, array.array)) && move_in(array, home, in_place))
          return number;
      }
    }
    homes_.push_back({.is_apart = is_apart});
    return homes_.size() - 1;
  }

  /// Lets the array's writer and its last reader work in place where the home needs that, if they can.
  bool move_in(const Lifetime& array, const Home& home, bool in_place) {
    const bool is_held = home.holds_until && home.holds_until->second >= array.first;
    if (is_held && home.holds_until->second > array.first) return false;
    const auto store_of = [](const FusedKernel& kernel, const Array& stored) {
      return std::ranges::find_if(
                 kernel.ports,
                 [&](const Port& port) { return port.is_store && port.array.lies_in(stored.buffer); }) -
             kernel.ports.begin();
    };
    FusedKernel writer = kernels_[array.first];
    FusedKernel reader = kernels_[array.last];
    const PortId written = store_of(writer, array.array);
    const PortId next = store_of(reader, home.next);
    // Saving memory is not worth a barrier, or the loss of a cluster, which a later load in place might cost.
    if (in_place && !reader.ports[kLoad].array.lies_in(array.array.buffer)) return false;
    if (in_place && !work_in_place(reader, array.array.buffer, next)) {
      const std::optional<std::vector<Size>> strides =
          strides_as_stored(reader, next, is_frugal_ ? 0 : kLineBytes);
      if (!strides || ports_in(kernels_, array.array.buffer) != 2) return false;
      writer.ports[written].array.strides = reader.ports[kLoad].array.strides = *strides;
      if (!work_in_place(reader, array.array.buffer, next)) return false;
    }
    if (is_held && !work_in_place(writer, home.holds_until->first, written)) return false;
    kernels_[array.first] = std::move(writer);
    kernels_[array.last] = std::move(reader);
    return true;
  }

  std::vector<FusedKernel>& kernels_;
  const std::optional<RelaySpace>& relay_;
  bool is_frugal_;
  std::vector<Home> homes_;
};

}  // namespace

Size allocate(std::vector<FusedKernel>& kernels, const Graph& graph, const std::optional<RelaySpace>& relay,
              bool is_frugal) {
  return Allocator(kernels, graph, relay, is_frugal).allocate();
}

}  // namespace heddle
