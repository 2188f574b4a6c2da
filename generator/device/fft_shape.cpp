#include "generator/device/fft_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "generator/builders/butterfly.hpp"
#include "generator/builders/twiddle.hpp"
#include "heddle/error.hpp"

namespace heddle::device {
namespace {

constexpr int kMostBlockThreads = 1024;
constexpr int kMostSlots = 64;
constexpr size_t kPaddedLengthsTried = 6;

// Costs are in instructions of one thread.
constexpr double kExchangeCost = 8;  // For each slot, like the next.
constexpr double kProductCost = 6;
constexpr double kRootCost = 25;
constexpr double kImpossible = std::numeric_limits<double>::infinity();

struct Passes {
  double cost = kImpossible;
  std::vector<int64_t> radices;
};

/// Finds the cheapest radices for one length on a given number of threads.
class RadixSearch {
 public:
  RadixSearch(const FftShape& shape, int64_t most_slots) : shape_(shape), most_slots_(most_slots) {}

  /// A first or last radix that divides the items saves an exchange, since threads hold its points already.
  Passes run() {
    if (shape_.length == 1) return {0, {}};
    Passes best;
    for (const int64_t first : radices_of(shape_.length)) {
      const int64_t rest = shape_.length / first;
      const double opening = pass_cost(first, false) + end_cost(first) - slots(first) * kExchangeCost;
      if (rest == 1) keep_cheaper(best, {opening + end_cost(first), {first}});
      for (const int64_t last : radices_of(rest)) {
        Passes passes = middle(rest / last);
        passes.cost += opening + pass_cost(last, true) + end_cost(last);
        passes.radices.insert(passes.radices.begin(), first);
        passes.radices.push_back(last);
        keep_cheaper(best, passes);
      }
    }
    return best;
  }

  [[nodiscard]] int64_t slots(int64_t radix) const {
    return ceil_div(shape_.length / radix, shape_.threads) * radix;
  }

 private:
  static void keep_cheaper(Passes& best, const Passes& other) {
    if (other.cost < best.cost) best = other;
  }

  [[nodiscard]] std::vector<int64_t> radices_of(int64_t length) const {
    std::vector<int64_t> radices;
    for (int64_t radix = std::min(length, most_slots_); radix > 1; --radix) {
      if (length % radix == 0 && slots(radix) <= most_slots_) radices.push_back(radix);
    }
    return radices;
  }

  [[nodiscard]] double pass_cost(int64_t radix, bool twiddled) const {
    const double twiddles =
        kRootCost * PassTwiddles::fetched(radix, TwiddleSource::computed) + kProductCost * radix;
    const int64_t butterflies = slots(radix) / radix;
    return butterflies * (butterfly_instructions(radix) + (twiddled ? twiddles : 0) + radix * kExchangeCost);
  }

  [[nodiscard]] double end_cost(int64_t radix) const {
    return shape_.items % radix == 0 ? 0 : shape_.items * kExchangeCost;
  }

  Passes middle(int64_t length) {
    if (length == 1) return {0, {}};
    if (const auto known = middles_.find(length); known != middles_.end()) return known->second;
    Passes best;
    for (const int64_t radix : radices_of(length)) {
      Passes passes = middle(length / radix);
      passes.cost += pass_cost(radix, true);
      passes.radices.push_back(radix);
      keep_cheaper(best, passes);
    }
    return middles_[length] = best;
  }

  const FftShape& shape_;
  int64_t most_slots_;
  std::map<int64_t, Passes> middles_;
};

/// The length itself, and some in which a convolution fits and that have only small factors.
std::vector<int64_t> lengths_to_try(int64_t length) {
  std::vector<int64_t> lengths{length};
  for (int64_t padded = 2 * length; lengths.size() <= kPaddedLengthsTried; padded += 2) {
    if (prime_factors(padded).back() <= 7) lengths.push_back(padded);
  }
  lengths.push_back(static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length)));
  return lengths;
}

/// Three eighths of a thread's registers are left for addresses, twiddles and the caller.
int64_t most_slots(const spec::BlockFft& fft, int64_t block_threads, const Target& target) {
  constexpr int kThreadsPerAllocation = 128;
  const int64_t registers = std::min<int64_t>(
      kMostRegisters, target.processor_registers / round_up(block_threads, kThreadsPerAllocation));
  return std::min<int64_t>(kMostSlots, registers * 5 / 8 / (bytes_of(fft.dtype) / 4));
}

/// Real and imaginary parts can take turns in shared memory.
int64_t most_points(const spec::BlockFft& fft, const Target& target) {
  return std::min<int64_t>(target.block_shared_bytes / (bytes_of(fft.dtype) / 2),
                           most_slots(fft, kMostBlockThreads, target) * kMostBlockThreads);
}

std::optional<FftShape> find_shape(const spec::BlockFft& fft, const Target& target) {
  const int64_t longest = most_points(fft, target) / fft.ffts_per_block;
  if (fft.length > longest) return std::nullopt;
  std::optional<FftShape> best;
  double best_cost = kImpossible;
  for (const int64_t length : lengths_to_try(fft.length)) {
    for (const int64_t items : fft.items > 0 ? std::vector<int64_t>{fft.items} : divisors(fft.length)) {
      FftShape shape{static_cast<int>(items), static_cast<int>(fft.length / items), length};
      const int64_t block_threads = shape.threads * fft.ffts_per_block;
      const int64_t most = most_slots(fft, block_threads, target);
      if (length > longest || block_threads > kMostBlockThreads || items > most) continue;
      RadixSearch search(shape, most);
      Passes passes = search.run();
      if (length > fft.length) passes.cost = 2 * (passes.cost + items * (kRootCost + kProductCost));
      int64_t slots = items;
      for (const int64_t radix : passes.radices) slots = std::max(slots, search.slots(radix));
      // Each value beyond 128 bytes' worth takes registers from the caller.
      const double crowding = 1 + std::max(0.0, (slots * bytes_of(fft.dtype) - 128) / 256.0);
      const double cost = passes.cost * crowding * round_up(block_threads, kWarp);
      if (cost >= best_cost) continue;
      shape.radices = passes.radices;
      best = shape;
      best_cost = cost;
    }
  }
  return best;
}

std::string what_fits(const spec::BlockFft& fft, const Target& target) {
  const auto fits = [&](int64_t length, int64_t items, int transforms) {
    return find_shape({fft.dtype, length, fft.inverse, static_cast<int>(items), transforms}, target)
        .has_value();
  };
  std::vector<int64_t> items = divisors(fft.length);
  std::erase_if(items, [&](int64_t count) {
    return count > kMostSlots || !fits(fft.length, count, fft.ffts_per_block);
  });
  if (!items.empty()) return fmt::format("These values of items fit: {}", fmt::join(items, ", "));
  for (int transforms = fft.ffts_per_block - 1; transforms > 0; --transforms) {
    if (fits(fft.length, 0, transforms)) {
      return fmt::format("It fits with ffts_per_block {}{}", transforms,
                         fits(fft.length, fft.items, transforms) ? "" : " and no items given");
    }
  }
  const int64_t longest = most_points(fft, target);
  int64_t shorter = std::min(fft.length, longest);
  while (!fits(shorter, 0, 1)) --shorter;
  int64_t longer = fft.length;
  while (longer <= longest && !fits(longer, 0, 1)) ++longer;
  return (longer <= longest ? fmt::format("The nearest lengths that fit are {} and {}", shorter, longer)
                            : fmt::format("The longest that fits is {}", shorter)) +
         (fft.ffts_per_block > 1 ? ", with ffts_per_block 1" : "") + "; a pipeline takes any length";
}

}  // namespace

FftShape choose_fft_shape(const spec::BlockFft& fft, const Target& target) {
  if (auto shape = find_shape(fft, target)) return *shape;
  throw Error(
      ErrorKind::invalid_spec,
      fmt::format("a {} block FFT of length {}{} and ffts_per_block {} does not fit the threads, registers "
                  "and shared memory of a block on sm_{}. {}",
                  name_of(fft.dtype), fft.length, fft.items > 0 ? fmt::format(", items {}", fft.items) : "",
                  fft.ffts_per_block, target.arch, what_fits(fft, target)));
}

}  // namespace heddle::device
