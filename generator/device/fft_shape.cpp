// Callers' kernels are built around a header's threads, items and shared memory, so these must not move when
// the cost model is fitted anew. They come from a rough count of instructions instead, which is frozen: a
// test compares its answers with those of the release. It has no say in how the transform is then done.
#include "generator/device/fft_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "generator/builders/butterfly.hpp"
#include "generator/support/hardware.hpp"
#include "heddle/error.hpp"

namespace heddle::device {
namespace {

constexpr int kMostSlots = 64;
constexpr size_t kPaddedLengthsTried = 6;
constexpr size_t kRealShapesTried = 4;

// These count the instructions of one thread.
constexpr double kSlotExchange = 8;
constexpr double kComplexProduct = 6;
constexpr double kComputedRoot = 25;
/// Values beyond these bytes take registers from the caller, and so many more count as twice the time.
constexpr double kFreeThreadBytes = 128;
constexpr double kDoublingThreadBytes = 256;

/// How many twiddles a pass computes. Programs rely on the default `items` that follow from these guesses, so
/// they must not follow the builders.
double guessed_roots(int64_t radix) {
  const int64_t spacing = radix <= 9 ? 3 : radix <= 36 ? 4 : 8;
  return static_cast<double>(std::min(radix, spacing) - 1 + (radix - 1) / spacing);
}

struct Effort {
  double instructions = HUGE_VAL;
  int64_t slots = 0;  ///< In the widest pass.

  Effort operator+(const Effort& other) const {
    return {instructions + other.instructions, std::max(slots, other.slots)};
  }
  bool operator<(const Effort& other) const { return instructions < other.instructions; }
};

/// Finds the least that passes of butterflies could take to fill a shape's room.
class EffortCounter {
 public:
  EffortCounter(const FftShape& shape, int64_t most_slots) : shape_(shape), most_slots_(most_slots) {}

  Effort count() {
    Effort least{shape_.room == 1 ? 0 : HUGE_VAL};
    for (const int64_t first : radices_of(shape_.room)) {
      const int64_t rest = shape_.room / first;
      const Effort opening = pass(first, false) + end(first) + Effort{-slots(first) * kSlotExchange};
      if (rest == 1) least = std::min(least, opening + end(first));
      for (const int64_t last : radices_of(rest))
        least = std::min(least, middle(rest / last) + (opening + pass(last, true) + end(last)));
    }
    return least;
  }

 private:
  [[nodiscard]] int64_t slots(int64_t radix) const {
    return ceil_div(shape_.room / radix, shape_.threads) * radix;
  }

  [[nodiscard]] std::vector<int64_t> radices_of(int64_t length) const {
    std::vector<int64_t> radices;
    for (int64_t radix = std::min(length, most_slots_); radix > 1; --radix) {
      if (length % radix == 0 && slots(radix) <= most_slots_) radices.push_back(radix);
    }
    return radices;
  }

  [[nodiscard]] Effort pass(int64_t radix, bool twiddled) const {
    const double twiddles = kComputedRoot * guessed_roots(radix) + kComplexProduct * radix;
    const int64_t butterflies = slots(radix) / radix;
    return {butterflies * (butterfly_instructions(radix) + (twiddled ? twiddles : 0) + radix * kSlotExchange),
            slots(radix)};
  }

  /// A first or last radix that divides the items saves an exchange, since threads hold its points already.
  [[nodiscard]] Effort end(int64_t radix) const {
    return {shape_.items % radix == 0 ? 0 : shape_.items * kSlotExchange, shape_.items};
  }

  Effort middle(int64_t length) {
    if (length == 1) return {0};
    if (const auto known = middles_.find(length); known != middles_.end()) return known->second;
    Effort least;
    for (const int64_t radix : radices_of(length))
      least = std::min(least, middle(length / radix) + pass(radix, true));
    return middles_[length] = least;
  }

  const FftShape& shape_;
  int64_t most_slots_;
  std::map<int64_t, Effort> middles_;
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
                           most_slots(fft, kMostThreads, target) * kMostThreads);
}

/// Those of a complex transform that fit a block, least effort first.
std::vector<FftShape> ranked_shapes(const spec::BlockFft& fft, const Target& target) {
  const int64_t longest = most_points(fft, target) / fft.ffts_per_block;
  if (fft.length > longest) return {};
  std::multimap<double, FftShape> by_cost;
  for (const int64_t room : lengths_to_try(fft.length)) {
    for (const int64_t items : fft.items > 0 ? std::vector<int64_t>{fft.items} : divisors(fft.length)) {
      const FftShape shape{static_cast<int>(items), static_cast<int>(fft.length / items), room};
      const int64_t block_threads = shape.threads * fft.ffts_per_block;
      const int64_t most = most_slots(fft, block_threads, target);
      if (room > longest || block_threads > kMostThreads || items > most) continue;
      auto [instructions, slots] = EffortCounter(shape, most).count();
      if (instructions == HUGE_VAL) continue;
      if (room > fft.length) instructions = 2 * (instructions + items * (kComputedRoot + kComplexProduct));
      const double crowding =
          1 + std::max(0.0, (slots * bytes_of(fft.dtype) - kFreeThreadBytes) / kDoublingThreadBytes);
      by_cost.emplace(instructions * crowding * round_up(block_threads, kWarp), shape);
    }
  }
  std::vector<FftShape> shapes;
  for (const auto& [cost, shape] : by_cost) {
    if (std::ranges::count(shapes, shape.items, &FftShape::items) == 0) shapes.push_back(shape);
  }
  return shapes;
}

std::string what_fits(const spec::BlockFft& fft, const Target& target) {
  const auto fits = [&](int64_t length, int64_t items, int transforms) {
    return !ranked_shapes({fft.dtype, length, fft.inverse, static_cast<int>(items), transforms}, target)
                .empty();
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

std::vector<FftShape> fft_shapes(const spec::BlockFft& fft, const Target& target) {
  spec::BlockFft complex = fft;
  complex.dtype = complex_of(component_of(fft.dtype));
  std::vector<FftShape> shapes = ranked_shapes(complex, target);
  shapes.resize(std::min(shapes.size(), is_complex(fft.dtype) ? 1 : kRealShapesTried));
  if (!shapes.empty()) return shapes;
  throw Error(
      ErrorKind::invalid_spec,
      fmt::format("a {} block FFT of length {}{} and ffts_per_block {} does not fit the threads, registers "
                  "and shared memory of a block on sm_{}. {}",
                  name_of(fft.dtype), fft.length, fft.items > 0 ? fmt::format(", items {}", fft.items) : "",
                  fft.ffts_per_block, target.arch, what_fits(complex, target)));
}

}  // namespace heddle::device
