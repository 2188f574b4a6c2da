#include "generator/lower/primes.hpp"

#include <bit>
#include <cmath>

#include "generator/builders/butterfly.hpp"

namespace heddle {
namespace {

constexpr size_t kKeptPaddings = 4;
constexpr size_t kKeptMethods = 8;
constexpr double kLeastLines = 8;

// Costs here are instructions for each point.
constexpr double kExchangeCost = 14;
constexpr double kRaderShuffleCost = 45;
constexpr double kChirpCost = 12;
constexpr double kDigitCost = 40;
constexpr double kTripCost = 130;

/// A prime butterfly holds its inputs and its outputs at once. Those of this radix fill half a thread's
/// registers.
int64_t comfortable_radix(DType dtype) { return dtype == DType::complex64 ? 31 : 17; }
int64_t largest_radix(DType dtype) { return dtype == DType::complex64 ? 61 : 31; }

double butterflies_cost(int64_t length, DType dtype) {
  const auto points = static_cast<double>(length);
  // Odd radices fill neither a pass nor its warps as well as powers of two do.
  const bool is_binary = std::has_single_bit(static_cast<uint64_t>(length));
  const double passes = std::ceil(std::log(points) / std::log(is_binary ? 32 : 26) - 1e-9);
  const double crowding = is_smooth(length, dtype) ? 1 : 1.6;
  return (butterfly_instructions(length) / points + kExchangeCost * (passes - 1)) * (is_binary ? 1 : 1.12) *
         crowding;
}

/// Lengths with factors up to 7 in which a convolution of this length does not wrap.
std::vector<Candidate<int64_t>> paddings(int64_t length, DType dtype, double room) {
  const int64_t least = 2 * length - 2;
  std::vector<int64_t> odd_parts{1};
  for (const int64_t prime : {3, 5, 7}) {
    for (size_t i = 0; i < odd_parts.size(); ++i) {
      if (odd_parts[i] * prime <= 675) odd_parts.push_back(odd_parts[i] * prime);
    }
  }
  std::vector<Candidate<int64_t>> found;
  for (int64_t padded : odd_parts) {
    while (padded < least) padded *= 2;
    const auto points = static_cast<double>(padded);
    const double crowding = points > room ? 2 : 1 + 0.3 * points / room;
    const double cost = (2 * butterflies_cost(padded, dtype) + 6) * points / static_cast<double>(length);
    found.push_back({padded, (cost + kChirpCost) * crowding, static_cast<uint64_t>(padded)});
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
  const double room = static_cast<double>(block_capacity(target)) / bytes_of(dtype) / columns;
  std::vector<Candidate<Legs>> plans;
  const auto add = [&](Legs legs, double cost) { plans.push_back({std::move(legs), cost, plans.size()}); };

  const std::vector<int64_t> primes = prime_factors(axis.length);
  if (primes.back() <= largest_radix(dtype)) {
    add({{axis.axis, axis.length}}, butterflies_cost(axis.length, dtype) * (axis.real ? 0.6 : 1));
  }
  const auto add_convolutions = [&](int64_t small) {
    const int64_t rough = axis.length / small;
    const double share = axis.real ? static_cast<double>(small / 2 + 1) : static_cast<double>(small);
    const auto add_last = [&](Leg last, int64_t points, double cost) {
      if (small == 1) return add({last}, cost);
      const bool is_one_trip = share * static_cast<double>(points) <= room / 2;
      // Each of two trips needs a few lines side by side, to fill its sectors.
      if (!is_one_trip && static_cast<double>(std::max(small, points)) * kLeastLines > room) return;
      last.trip = is_one_trip ? Step::Transform::Trip::continues : Step::Transform::Trip::begins;
      cost += butterflies_cost(small, dtype) + (is_one_trip ? kDigitCost : kTripCost);
      add({{axis.axis, small}, last}, cost * share / static_cast<double>(small));
    };
    if (rough == primes.back() && is_smooth(rough - 1, dtype) && static_cast<double>(rough) <= room * 0.8) {
      add_last({.axis = axis.axis, .radix = rough, .rader = true}, rough,
               2 * butterflies_cost(rough - 1, dtype) + kRaderShuffleCost);
    }
    for (const Candidate<int64_t>& padded : paddings(rough, dtype, room)) {
      add_last({.axis = axis.axis, .radix = rough, .padded_length = padded.answer}, padded.answer,
               padded.cost);
    }
  };
  int64_t small = 1;
  for (const int64_t prime : primes) small *= is_smooth(prime, dtype) ? prime : 1;
  add_convolutions(1);
  if (small > 1) add_convolutions(small);
  shortlist(plans, kKeptMethods);
  return plans;
}

}  // namespace heddle
