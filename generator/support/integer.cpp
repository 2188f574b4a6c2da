#include "generator/support/integer.hpp"

#include <algorithm>

namespace heddle {

std::optional<Reciprocal> short_reciprocal(std::uint32_t divisor, std::uint32_t most) {
  for (int shift = 0; shift < 32; ++shift) {
    const std::uint64_t one = std::uint64_t{1} << shift;
    const std::uint64_t multiplier = (one + divisor - 1) / divisor;
    if (multiplier * most > UINT32_MAX) break;
    if ((multiplier * divisor - one) * most < one) return Reciprocal{multiplier, shift};
  }
  return std::nullopt;
}

std::vector<int64_t> prime_factors(int64_t n) {
  std::vector<int64_t> factors;
  for (int64_t p = 2; p * p <= n; p += p == 2 ? 1 : 2) {
    for (; n % p == 0; n /= p) factors.push_back(p);
  }
  if (n > 1) factors.push_back(n);
  return factors;
}

std::vector<int64_t> divisors(int64_t n) {
  std::vector<int64_t> all{1};
  int64_t previous = 0;
  size_t added = 0;
  for (const int64_t p : prime_factors(n)) {
    // A repeated prime extends only the divisors that its last occurrence added.
    if (p != previous) added = all.size();
    for (size_t i = all.size() - added, end = all.size(); i < end; ++i) all.push_back(all[i] * p);
    previous = p;
  }
  std::sort(all.begin(), all.end());
  return all;
}

std::vector<int64_t> generator_powers(int64_t prime) {
  for (int64_t g = 1;; ++g) {
    std::vector<int64_t> powers{1};
    for (int64_t power = g; power != 1; power = power * g % prime) powers.push_back(power);
    if (std::ssize(powers) == prime - 1) return powers;
  }
}

int fewest_passes(std::int64_t points, std::int64_t most_points) {
  std::vector<std::int64_t> passes;
  const std::vector<std::int64_t> primes = prime_factors(points);
  for (auto prime = primes.rbegin(); prime != primes.rend(); ++prime) {
    const auto room =
        std::ranges::find_if(passes, [&](std::int64_t pass) { return pass * *prime <= most_points; });
    (room == passes.end() ? passes.emplace_back(1) : *room) *= *prime;
  }
  return static_cast<int>(passes.size());
}

}  // namespace heddle
