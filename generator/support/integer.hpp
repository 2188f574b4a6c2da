// Integer arithmetic that the standard library lacks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace heddle {

using std::int64_t;

constexpr int64_t floor_div(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}
constexpr int64_t floor_mod(int64_t a, int64_t b) {
  return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}
constexpr int64_t ceil_div(int64_t a, int64_t b) { return -floor_div(-a, b); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// x / divisor is x * multiplier >> shift.
struct Reciprocal {
  std::uint64_t multiplier;
  int shift;
};

/// One that holds for every x up to `most`, and keeps the product within 32 bits.
std::optional<Reciprocal> short_reciprocal(std::uint32_t divisor, std::uint32_t most);

/// In rising order, with repeats.
std::vector<int64_t> prime_factors(int64_t n);

/// In rising order, 1 and n included.
std::vector<int64_t> divisors(int64_t n);

/// The powers 1, g, g^2, ... of the least generator g of the units modulo `prime`.
std::vector<int64_t> generator_powers(int64_t prime);

/// Into how many factors of at most `most_points`, or single primes, a transform falls. It packs the primes
/// by first fit, largest first.
int fewest_passes(std::int64_t points, std::int64_t most_points);

}  // namespace heddle
