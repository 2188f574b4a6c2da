#include "runtime/simulator/memory.hpp"

#include <algorithm>
#include <utility>

namespace heddle::sim {
namespace {

constexpr std::size_t kDeviceAlignment = 256;

}  // namespace

Allocation::Allocation(std::string name, Use use, const void* begin, std::int64_t bytes)
    : name_(std::move(name)),
      use_(use),
      data_(static_cast<std::byte*>(const_cast<void*>(begin))),
      bytes_(bytes) {
  if (use == Use::input || use == Use::table) return;
  flags_ = LazyArray<std::uint8_t>(bytes + sizeof(std::uint64_t));
  if (use != Use::output) std::fill_n(flags(), bytes, kWritable);
}

Allocation::Allocation(std::string name, Use use, std::int64_t bytes)
    : Allocation(std::move(name), use, nullptr, bytes) {
  owned_ = LazyArray<std::byte>(bytes + kDeviceAlignment);
  data_ = owned_.data() + (0 - reinterpret_cast<std::uintptr_t>(owned_.data())) % kDeviceAlignment;
}

Allocation Allocation::absent(Use use) { return {"", use, nullptr, 0}; }

void Allocation::set(Flag flag, const std::byte* begin, std::int64_t bytes) {
  std::uint8_t* const first = flags() + (begin - data_);
  for (std::int64_t k = 0; k < bytes; ++k) first[k] |= flag;
}

const std::byte* Allocation::find_without(Flag flag, const std::byte* begin, std::int64_t bytes) const {
  const std::uint8_t* const first = flags() + (begin - data_);
  const auto* found = std::find_if(first, first + bytes, [flag](std::uint8_t f) { return (f & flag) == 0; });
  return found == first + bytes ? nullptr : begin + (found - first);
}

}  // namespace heddle::sim
