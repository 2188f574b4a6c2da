// A simulated pointer is an address below a tag that says which parameter, or whose shared memory, it came
// from. An access is checked against that source alone, so an overrun cannot pass by landing in another
// buffer.
#pragma once

#include <cstdint>

namespace heddle::sim {

inline constexpr int kTagShift = 56;
inline constexpr int kTags = 256;
inline constexpr int kFirstSharedTag = 224;  ///< Plus the block's rank in its cluster.

constexpr std::uint64_t tagged(int tag, std::uint64_t address) {
  return (static_cast<std::uint64_t>(tag) << kTagShift) + address;
}
constexpr int tag_of(std::uint64_t pointer) { return static_cast<int>(pointer >> kTagShift); }
constexpr std::uint64_t address_of(std::uint64_t pointer) { return pointer - tagged(tag_of(pointer), 0); }

/// Shared addresses start here, so that a pointer may stray below them on its way and keep its tag.
inline constexpr std::uint64_t kSharedBase = std::uint64_t{1} << 48;

}  // namespace heddle::sim
