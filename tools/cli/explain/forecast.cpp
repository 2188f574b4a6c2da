#include "tools/cli/explain/forecast.hpp"

#include <fmt/format.h>

#include <cmath>

namespace heddle::explain {
namespace {

// What an H200 gets done in a microsecond, fitted to the times of the benchmark's kernels.
constexpr double kBytesRate = 4.2e6;
constexpr double kSectorsRate = 1.7e5;
constexpr double kInstructionsRate = 6.2e5;
constexpr double kWavefrontsRate = 1.5e5;
constexpr double kLaunchMicroseconds = 3;
constexpr double kProcessors = 132;
/// The longest of the times that overlap hides most of the others.
constexpr double kSharpness = 6;

/// A kernel is poor if it takes this many times as long as a copy of its bytes...
constexpr double kPoorRatio = 2;
/// ...and at least this long, and this share of its plan.
constexpr double kLeastMicroseconds = 20;
constexpr double kLeastShare = 0.2;
constexpr double kPoorEfficiency = 0.5;
constexpr int64_t kLargestQuickPrime = 13;

/// A sample counts an element as often as it is asked for, but the caches serve the repeats.
int64_t bytes_moved(const FusedKernel& kernel, bool stored, const SizeValues& sizes, double asked) {
  std::map<std::string, int64_t> arrays;
  for (const Port& port : kernel.ports) {
    if (port.is_store == stored) arrays[port.array.name] = port.array.dense_bytes().evaluate(sizes);
  }
  double whole = 0;
  for (const auto& array : arrays) whole += static_cast<double>(array.second);
  return std::llround(std::min(whole, asked));
}

bool spills(const KernelReport& kernel) {
  return kernel.resources && kernel.resources->local_bytes > runtime::kHarmlessSpillBytes;
}

std::vector<std::string> faults_of(const KernelReport& kernel, const std::vector<OpReport>& ops) {
  std::vector<std::string> faults;
  if (spills(kernel)) {
    faults.push_back(fmt::format("spills {} bytes a thread. heddle tune may find a schedule that does not.",
                                 kernel.resources->local_bytes));
  }
  for (const auto& [verb, traffic] :
       {std::pair("loads", kernel.counters.loads), std::pair("stores", kernel.counters.stores)}) {
    if (traffic.efficiency() >= kPoorEfficiency) continue;
    faults.push_back(
        fmt::format("uses {:.0f}% of the sectors that it {}. Keep the elements that it takes together in "
                    "memory, and give "
                    "short extents and strides in the spec.",
                    100 * traffic.efficiency(), verb));
  }
  if (static_cast<double>(kernel.counters.grid_blocks) < kProcessors / 2) {
    faults.push_back(fmt::format("leaves most of the GPU idle, with a grid of {}. Launch more rows at once.",
                                 kernel.counters.grid_blocks));
  }
  // The kernel's own lengths do not show a prime that goes by Bluestein's algorithm.
  std::vector<int64_t> lengths;
  for (const TransformReport& transform : kernel.transforms) lengths.push_back(transform.length);
  for (const int op : kernel.ops)
    lengths.insert(lengths.end(), ops[op].lengths.begin(), ops[op].lengths.end());
  int64_t prime = 1;
  for (const int64_t length : lengths) {
    for (const int64_t factor : prime_factors(length)) prime = std::max(prime, factor);
  }
  if (prime > kLargestQuickPrime) {
    faults.push_back(
        fmt::format("has a transform with the prime factor {}. If the job allows, pad it to a length whose "
                    "factors are at "
                    "most {}.",
                    prime, kLargestQuickPrime));
  }
  return faults;
}

}  // namespace

Forecast forecast_of(const FusedKernel& kernel, const SizeValues& sizes, const sim::Counters& counters) {
  if (counters.blocks == 0) return {};
  const auto blocks = static_cast<double>(counters.grid_blocks);
  const auto in_all = [&](int64_t sampled) {
    return static_cast<double>(sampled) * blocks / static_cast<double>(counters.blocks);
  };
  Forecast forecast{bytes_moved(kernel, false, sizes, in_all(counters.loads.useful_bytes)),
                    bytes_moved(kernel, true, sizes, in_all(counters.stores.useful_bytes))};
  const double crowding = std::max(kProcessors / blocks, 1.0);
  // A reduction finds the rest of each sector, and what its terms share, in L1, which gives a line at a time.
  const int64_t loaded_sectors = kernel.has_reductions() && !kernel.has_transforms()
                                     ? counters.loads.useful_bytes / kLineBytes
                                     : counters.loads.sectors;
  double sum = 0;
  for (const double time :
       {static_cast<double>(forecast.loaded_bytes + forecast.stored_bytes) / kBytesRate,
        crowding * in_all(loaded_sectors + counters.stores.sectors) / kSectorsRate,
        crowding * in_all(counters.instructions) / kInstructionsRate,
        crowding * in_all(counters.shared_loads.wavefronts + counters.shared_stores.wavefronts) /
            kWavefrontsRate})
    sum += std::pow(time, kSharpness);
  forecast.microseconds = kLaunchMicroseconds + std::pow(sum, 1 / kSharpness);
  return forecast;
}

std::vector<std::string> warnings_on(const Report& report) {
  std::vector<std::string> warnings;
  for (size_t k = 0; k < report.kernels.size(); ++k) {
    const KernelReport& kernel = report.kernels[k];
    const auto& [loaded, stored, microseconds] = kernel.forecast;
    // The sample does not see spills, so the forecast knows nothing of them.
    const bool is_poor =
        spills(kernel) || microseconds > kPoorRatio * static_cast<double>(loaded + stored) / kBytesRate;
    if (!is_poor || microseconds < std::max(kLeastMicroseconds, kLeastShare * report.microseconds()))
      continue;
    for (const std::string& fault : faults_of(kernel, report.ops))
      warnings.push_back(fmt::format("Kernel {} {}", k + 1, fault));
  }
  return warnings;
}

}  // namespace heddle::explain
