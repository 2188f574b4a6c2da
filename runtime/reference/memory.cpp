#include "runtime/reference/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "generator/spec/graph.hpp"
#include "generator/support/check.hpp"
#include "heddle/error.hpp"

namespace heddle::reference {
namespace {

constexpr int kGuardBytes = 256;
/// A NaN in every float type, so that a guard byte that is read spoils the result.
constexpr int kGuardValue = 0xff;

/// Calls `move(plane, offset from the pointer, offset in the logical array)` for each unit of the array.
template <class Move>
void for_each_unit(const Placement& placement, const Move& move) {
  for (int64_t position = 0, count = count_of(placement.shape); position < count; ++position) {
    const int64_t offset = placement.byte_offset(position);
    for (int plane = 0; plane < placement.planes; ++plane) {
      move(plane, offset, (position * placement.planes + plane) * placement.unit_bytes);
    }
  }
}

std::string describe(DType dtype, const Extents& shape) {
  return fmt::format("{} {}", name_of(dtype), to_string(Shape(shape.begin(), shape.end())));
}

}  // namespace

Buffer::Buffer(int64_t begin, int64_t end, int64_t misalignment)
    : pointer_offset_(round_up(kGuardBytes - begin, kAlignment) + misalignment),
      lines_(ceil_div(pointer_offset_ + end + kGuardBytes, kAlignment)) {
  std::memset(data(), kGuardValue, size());
}

Memory::Memory(const spec::Pipeline& pipeline, const SizeValues& sizes, int misalignment) {
  // `sharer` has the same pointer, and may be the array itself.
  const auto allocate = [&](const spec::Array& array, const spec::Array& sharer) {
    const Placement a(array, sizes);
    const Placement b(sharer, sizes);
    const size_t first_buffer = buffers_.size();
    for (int plane = 0; plane < a.planes; ++plane) {
      buffers_.emplace_back(std::min(a.begin, b.begin), std::max(a.end, b.end),
                            misalignment * std::max(a.unit_bytes, b.unit_bytes));
    }
    return Placed{array.name, a, first_buffer};
  };
  for (spec::ValueId value = 0; value < pipeline.array_count(); ++value) {
    const spec::Array* sharer = spec::overwriter_of(pipeline, value);
    arrays_.push_back(allocate(pipeline.array(value), sharer != nullptr ? *sharer : pipeline.array(value)));
  }
  for (const spec::Output& output : pipeline.outputs) {
    outputs_.push_back(output.overwrites ? Placed{output.name, Placement(output, sizes),
                                                  arrays_[*output.overwrites].first_buffer}
                                         : allocate(output, output));
  }
}

runtime::Bindings Memory::bindings() {
  std::vector<std::byte*> own;
  for (Buffer& buffer : buffers_) own.push_back(buffer.data());
  return bindings_in(own);
}

runtime::Bindings Memory::bindings_in(const std::vector<std::byte*>& copies) const {
  const auto planes_of = [&](const Placed& placed) {
    runtime::Bindings::Planes planes{};
    for (int plane = 0; plane < placed.placement.planes; ++plane) {
      const size_t buffer = placed.first_buffer + plane;
      planes[plane] = copies[buffer] + buffers_[buffer].pointer_offset();
    }
    return planes;
  };
  runtime::Bindings bound{.input = planes_of(input())};
  std::ranges::transform(outputs_, std::back_inserter(bound.outputs), planes_of);
  std::transform(arrays_.begin() + 1, arrays_.end(), std::back_inserter(bound.operands), planes_of);
  return bound;
}

void Memory::write(const Placed& placed, const HostArray& array) {
  const Placement& placement = placed.placement;
  if (array.dtype != placement.dtype || array.shape != placement.shape) {
    refuse(fmt::format("'{}' is {} in the spec, but the data is {}", placed.name,
                       describe(placement.dtype, placement.shape), describe(array.dtype, array.shape)));
  }
  for_each_unit(placement, [&](int plane, int64_t offset, int64_t logical) {
    std::memcpy(buffers_[placed.first_buffer + plane].pointer() + offset, &array.bytes[logical],
                placement.unit_bytes);
  });
}

HostArray Memory::read(const Placed& placed) const {
  HostArray array = HostArray::zeros(placed.placement.dtype, placed.placement.shape);
  for_each_unit(placed.placement, [&](int plane, int64_t offset, int64_t logical) {
    std::memcpy(&array.bytes[logical], buffers_[placed.first_buffer + plane].pointer() + offset,
                placed.placement.unit_bytes);
  });
  return array;
}

std::optional<std::string> Memory::change_in(const Placed& placed, const Memory& allowed) const {
  for (int plane = 0; plane < placed.placement.planes; ++plane) {
    const Buffer& buffer = buffers_[placed.first_buffer + plane];
    const std::byte* wanted = allowed.buffers_[placed.first_buffer + plane].data();
    if (std::memcmp(buffer.data(), wanted, buffer.size()) == 0) continue;
    const std::byte* changed = std::mismatch(buffer.data(), buffer.data() + buffer.size(), wanted).first;
    return fmt::format("byte {} from the pointer of '{}'{} changed, and is no part of the output",
                       changed - buffer.pointer(), placed.name, plane == 1 ? " (imaginary parts)" : "");
  }
  return std::nullopt;
}

std::optional<std::string> Memory::stray_write(const Memory& before) const {
  Memory allowed = before;
  for (const Placed& output : outputs_) allowed.write(output, read(output));
  for (const auto* listed : {&arrays_, &outputs_}) {
    for (const Placed& placed : *listed) {
      if (auto change = change_in(placed, allowed)) return change;
    }
  }
  return std::nullopt;
}

}  // namespace heddle::reference
