// The memory system's view of one request. Addresses are those of the active lanes, in order of lane.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/simulator/counters.hpp"

namespace heddle::sim {

/// Each address is a multiple of `bytes`.
void count_global(std::span<const std::uint64_t> addresses, int bytes, GlobalTraffic& traffic);

/// `threads` says whose each address is, since wide accesses are served a part of the warp at a time.
void count_shared(std::span<const std::uint64_t> addresses, std::span<const int> threads, int bytes,
                  SharedTraffic& traffic);

}  // namespace heddle::sim
