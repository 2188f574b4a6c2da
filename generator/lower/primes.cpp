#include "generator/lower/primes.hpp"

#include <bit>
#include <cmath>

#include "generator/builders/butterfly.hpp"
#include "generator/cost/features.hpp"

namespace heddle {
namespace {

constexpr size_t kKeptPaddings = 4;
constexpr size_t kKeptMethods = 8;
constexpr double kLeastLines = 8;
/// Rader's algorithm needs the rest of a block for its reorderings.
constexpr double kFullestRaderBlock = 0.8;

/// A prime butterfly holds its inputs and its outputs at once. Those of this radix fill half a thread's
/// registers.
int64_t comfortable_radix(DType dtype) { return dtype == DType::complex64 ? 31 : 17; }
int64_t largest_radix(DType dtype) { return dtype == DType::complex64 ? 61 : 31; }

ButterflyFeatures butterflies_of(int64_t length, DType dtype) {
  const auto points = static_cast<double>(length);
  // Odd radices fill a pass less well than powers of two do.
  const bool is_binary = std::has_single_bit(static_cast<uint64_t>(length));
  return {.instructions = butterfly_instructions(length) / points,
          .passes = std::ceil(std::log(points) / std::log(is_binary ? 32 : 26) - 1e-9),
          .has_odd_radices = !is_binary,
          .has_large_radix = !is_smooth(length, dtype)};
}

/// Bluestein's algorithm in lengths with factors up to 7, in which a convolution of this length does not
/// wrap.
std::vector<Candidate<PrimeFeatures>> paddings(int64_t length, DType dtype, double room,
                                               const Weights& weights) {
  const int64_t least = 2 * length - 2;
  std::vector<int64_t> odd_parts{1};
  for (const int64_t prime : {3, 5, 7}) {
    for (size_t i = 0; i < odd_parts.size(); ++i) {
      if (odd_parts[i] * prime <= 675) odd_parts.push_back(odd_parts[i] * prime);
    }
  }
  std::vector<Candidate<PrimeFeatures>> found;
  for (int64_t padded : odd_parts) {
    while (padded < least) padded *= 2;
    const PrimeFeatures features{.method = PrimeFeatures::Method::bluestein,
                                 .butterflies = butterflies_of(padded, dtype),
                                 .convolved_length = static_cast<double>(length),
                                 .padded_length = static_cast<double>(padded),
                                 .room = room};
    found.push_back({features, cost_of(features, weights), static_cast<uint64_t>(padded)});
  }
  shortlist(found, kKeptPaddings);
  return found;
}

}  // namespace

bool is_smooth(int64_t length, DType dtype) {
  return length == 1 || prime_factors(length).back() <= comfortable_radix(dtype);
}

std::vector<Candidate<Legs>> plan_primes(const TripAxis& axis, DType dtype, const Target& target) {
  // The points that fit a block, beside enough columns to fill a sector.
  const double columns = std::min(axis.inner_elements, 32.0 / bytes_of(dtype));
  const double room = static_cast<double>(target.block_capacity()) / bytes_of(dtype) / columns;
  std::vector<Candidate<Legs>> plans;
  const Weights& weights = target.weights();
  const auto add = [&](Legs legs, PrimeFeatures features) {
    features.real = axis.real;
    plans.push_back({std::move(legs), cost_of(features, weights), plans.size(), share_features({features})});
  };

  const std::vector<int64_t> primes = prime_factors(axis.length);
  if (primes.back() <= largest_radix(dtype))
    add({{axis.axis, axis.length}}, {.butterflies = butterflies_of(axis.length, dtype)});
  const auto add_convolutions = [&](int64_t small) {
    const int64_t rough = axis.length / small;
    const auto add_last = [&](Leg last, int64_t points, PrimeFeatures features) {
      if (small == 1) return add({last}, features);
      features.small_radix = static_cast<double>(small);
      features.small_branches = static_cast<double>(axis.real ? small / 2 + 1 : small);
      features.small_butterflies = butterflies_of(small, dtype);
      features.is_one_trip = features.small_branches * static_cast<double>(points) <= room / 2;
      // Each of two trips needs a few lines side by side, to fill its sectors.
      if (!features.is_one_trip && static_cast<double>(std::max(small, points)) * kLeastLines > room) return;
      last.trip = features.is_one_trip ? Step::Transform::Trip::continues : Step::Transform::Trip::begins;
      add({{axis.axis, small}, last}, features);
    };
    if (rough == primes.back() && is_smooth(rough - 1, dtype) &&
        static_cast<double>(rough) <= room * kFullestRaderBlock) {
      // A thread keeps its places beside its butterflies.
      ButterflyFeatures butterflies = butterflies_of(rough - 1, dtype);
      butterflies.has_large_radix =
          4 * prime_factors(rough - 1).back() > 3 * comfortable_radix(dtype) && butterflies.passes > 2;
      add_last({.axis = axis.axis, .radix = rough, .rader = true}, rough,
               {.method = PrimeFeatures::Method::rader, .butterflies = butterflies});
    }
    for (const Candidate<PrimeFeatures>& padding : paddings(rough, dtype, room, weights)) {
      const auto padded = static_cast<int64_t>(padding.answer.padded_length);
      add_last({.axis = axis.axis, .radix = rough, .padded_length = padded}, padded, padding.answer);
    }
  };
  int64_t small = 1;
  for (const int64_t prime : primes) small *= is_smooth(prime, dtype) ? prime : 1;
  add_convolutions(1);
  if (small > 1) add_convolutions(small);
  shortlist(plans, kKeptMethods);
  return plans;
}

std::vector<Legs> ways_on_chip(int axis, int64_t length, DType dtype, int64_t most_points) {
  constexpr int kPaddingsTried = 8;
  constexpr int64_t kLargestPaddingPrime = 7;
  const int64_t prime = prime_factors(length).back();
  std::vector<Legs> ways;
  // A team of few threads has the registers for more than is comfortable, in either precision.
  if (prime <= largest_radix(DType::complex64)) ways.push_back({{axis, length}});
  // A convolution along one digit needs room beyond the length, to pad its further exchanges.
  if (prime > kLargestPaddingPrime && (prime == length || most_points > length) &&
      is_smooth(prime - 1, dtype) && is_smooth(length / prime, dtype)) {
    Legs& legs = ways.emplace_back(Legs{{.axis = axis, .radix = prime, .rader = true}});
    if (prime < length) {
      legs.front().trip = Step::Transform::Trip::continues;
      legs.insert(legs.begin(), {axis, length / prime});
    }
  }
  const int64_t least = 2 * length - 2;
  for (int64_t padded = least, tried = 0; padded <= most_points; padded += 2) {
    if (std::has_single_bit(static_cast<uint64_t>(padded)) ||
        (prime_factors(padded).back() <= kLargestPaddingPrime && tried++ < kPaddingsTried))
      ways.push_back({{.axis = axis, .radix = length, .padded_length = padded}});
  }
  return ways;
}

}  // namespace heddle
