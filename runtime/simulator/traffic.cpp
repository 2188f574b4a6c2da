#include "runtime/simulator/traffic.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/simulator/arithmetic.hpp"

namespace heddle::sim {
namespace {

constexpr int kBanks = kLineBytes / kBankBytes;

/// The most distinct units that share a group of banks, where a unit is 2^shift bytes and spans one group.
int wavefronts(std::span<const std::uint64_t> addresses, int shift) {
  const unsigned groups = kBanks * kBankBytes >> shift;
  std::uint32_t seen = 0;
  for (const std::uint64_t address : addresses) seen |= 1U << (address >> shift & (groups - 1));
  if (std::popcount(seen) == std::ssize(addresses)) return 1;

  std::array<std::array<std::uint64_t, kWarp>, kBanks> units;
  std::array<int, kBanks> count{};
  for (const std::uint64_t address : addresses) {
    const std::uint64_t unit = address >> shift;
    const auto group = unit & (groups - 1);
    auto* const end = units[group].data() + count[group];
    if (std::find(units[group].data(), end, unit) == end) units[group][count[group]++] = unit;
  }
  return *std::max_element(count.begin(), count.end());
}

}  // namespace

void count_global(std::span<const std::uint64_t> addresses, int bytes, GlobalTraffic& traffic) {
  std::array<std::uint64_t, kWarp> sorted;
  if (!std::is_sorted(addresses.begin(), addresses.end())) {
    std::sort(sorted.begin(), std::copy(addresses.begin(), addresses.end(), sorted.begin()));
    addresses = {sorted.data(), addresses.size()};
  }
  int distinct = 1;
  int sectors = 1;
  for (std::size_t k = 1; k < addresses.size(); ++k) {
    distinct += static_cast<int>(addresses[k] != addresses[k - 1]);
    sectors += static_cast<int>(addresses[k] / kSectorBytes != addresses[k - 1] / kSectorBytes);
  }
  ++traffic.requests;
  traffic.sectors += sectors;
  traffic.useful_bytes += distinct * bytes;
}

// A wavefront carries 128 bytes, so 8-byte accesses go by half-warps and 16-byte ones by quarter-warps. Lanes
// conflict only within such a phase, and never when they want the same word.
void count_shared(std::span<const std::uint64_t> addresses, std::span<const int> threads, int bytes,
                  SharedTraffic& traffic) {
  const int shift = std::countr_zero(static_cast<unsigned>(std::max(bytes, kBankBytes)));
  const int phase_threads = kBanks * kBankBytes >> shift;
  ++traffic.requests;
  for (std::size_t first = 0, end = 0; first < addresses.size(); first = end) {
    while (end < addresses.size() && (threads[end] ^ threads[first]) < phase_threads) ++end;
    const int taken = wavefronts(addresses.subspan(first, end - first), shift);
    traffic.wavefronts += taken;
    traffic.conflicts += taken - 1;
  }
}

}  // namespace heddle::sim
