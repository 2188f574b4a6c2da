#include "generator/target.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "generator/choice/weights.hpp"
#include "generator/support/check.hpp"
#include "heddle/error.hpp"

namespace heddle {
namespace {

constexpr int kKiB = 1024;
constexpr int kOldestArch = 75;

constexpr Target known(int arch, int block_kib, int processor_kib, int threads, int processors,
                       int cache_mib = 0, int cluster = 1) {
  return {.arch = arch,
          .block_shared_bytes = block_kib * kKiB,
          .processor_shared_bytes = processor_kib * kKiB,
          .processor_threads = threads,
          .processors = processors,
          .cluster_blocks = cluster,
          .few_blocks = processors / 2,
          .bulk_prefetch = arch >= 90,
          .early_starts = arch >= 90,
          .cache_bytes = cache_mib * kKiB * kKiB};
}

/// Shared memory and threads are as in libcu++'s `cuda::arch_traits`. Thor is sm_101 in CUDA 12, and sm_110
/// from CUDA 13 on.
constexpr std::array kKnownTargets{
    known(75, 64, 64, 1024, 40),
    known(80, 163, 164, 2048, 108, 40),
    known(86, 99, 100, 1536, 82),
    known(87, 163, 164, 1536, 16),
    known(88, 99, 100, 1536, 12),
    known(89, 99, 100, 1536, 128, 48),
    known(90, 227, 228, 2048, 132, 50, 16),
    known(100, 227, 228, 2048, 148, 126, 8),
    known(101, 227, 228, 1536, 20, 32, 8),
    known(103, 227, 228, 2048, 148, 126, 8),
    known(110, 227, 228, 1536, 20, 32, 8),
    known(120, 99, 100, 1536, 170, 48),
    known(121, 99, 100, 1536, 48),
};

}  // namespace

Target Target::for_arch(int arch) {
  for (const Target& target : kKnownTargets) {
    if (target.arch == arch) return target;
  }
  return portable(arch);
}

Target Target::portable(int arch) {
  Target target = known(kOldestArch, 48, 64, 1024, 40);
  target.arch = arch;
  return target;
}

Target Target::parse(std::string_view name) {
  int arch = 0;
  const char* end = name.data() + name.size();
  if (!name.starts_with("sm_") || std::from_chars(name.data() + 3, end, arch).ptr != end ||
      arch < kOldestArch) {
    refuse(fmt::format("'{}' is no supported architecture; write it like sm_90, from sm_{} on", name,
                       kOldestArch));
  }
  return for_arch(arch);
}

Target Target::without_clusters() const {
  Target plain = *this;
  plain.cluster_blocks = 1;
  return plain;
}

const Weights& Target::weights() const {
  return trial_weights != nullptr ? *trial_weights : shipped_weights(arch);
}

std::int64_t Target::block_capacity() const {
  // The tile lives in registers, of which a third go on everything else. It crosses shared memory in two
  // halves if need be, and needs some padding there.
  return std::min(std::int64_t{processor_registers} * 4 * 21 / 32, std::int64_t{block_shared_bytes} * 8 / 5);
}

bool Target::fits_block(const Shape& extents, DType dtype) const {
  double bytes = bytes_of(dtype);
  for (const Size& extent : extents) bytes *= extent.typical();
  return bytes <= static_cast<double>(block_capacity());
}

std::string Target::key() const {
  // Shipped weights count among the generator's sources, which the cache's keys have a hash of.
  return fmt::format("sm_{}/{}/{}/{}/{}/{}/{}/{}/{}/{}/{}{}", arch, block_shared_bytes,
                     processor_shared_bytes, processor_threads, processor_registers, processors,
                     cluster_blocks, few_blocks, bulk_prefetch, early_starts, cache_bytes,
                     trial_weights != nullptr ? key_of(*trial_weights) : "");
}

}  // namespace heddle
