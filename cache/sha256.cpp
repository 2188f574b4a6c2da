#include "cache/sha256.hpp"

#include <bit>

namespace heddle::cache {
namespace {

using State = std::array<std::uint32_t, 8>;
constexpr size_t kBlockBytes = 64;

/// The standard's constants: the first 32 bits after the point of a root of each of the first primes.
template <size_t kCount>
constexpr std::array<std::uint32_t, kCount> root_fractions(int degree) {
  std::array<std::uint32_t, kCount> fractions{};
  size_t found = 0;
  for (unsigned n = 2; found < kCount; ++n) {
    bool prime = true;
    for (unsigned d = 2; d * d <= n; ++d) prime = prime && n % d != 0;
    if (!prime) continue;
    std::uint64_t root = 0;  // In fixed point, settled bit by bit.
    for (int bit = 35; bit >= 0; --bit) {
      const __uint128_t trial = root | std::uint64_t{1} << bit;
      const __uint128_t power = degree == 2 ? trial * trial : trial * trial * trial;
      if (power <= static_cast<__uint128_t>(n) << (32 * degree)) root = static_cast<std::uint64_t>(trial);
    }
    fractions[found++] = static_cast<std::uint32_t>(root);
  }
  return fractions;
}

constexpr State kInitialState = root_fractions<8>(2);
constexpr auto kRoundConstants = root_fractions<64>(3);

void compress(State& state, const char* block) {
  using std::rotr;
  std::uint32_t w[64];
  for (int i = 0; i < 16; ++i) {
    w[i] = 0;
    for (int byte = 0; byte < 4; ++byte) w[i] = w[i] << 8 | static_cast<unsigned char>(block[4 * i + byte]);
  }
  for (int i = 16; i < 64; ++i) {
    w[i] = w[i - 16] + (rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
           (rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ w[i - 2] >> 10);
  }
  auto [a, b, c, d, e, f, g, h] = state;
  for (int i = 0; i < 64; ++i) {
    const std::uint32_t first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + kRoundConstants[i] + w[i];
    const std::uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = d + first;
    d = c, c = b, b = a, a = first + second;
  }
  const State sums{a, b, c, d, e, f, g, h};
  for (size_t i = 0; i < state.size(); ++i) state[i] += sums[i];
}

}  // namespace

Digest sha256(std::string_view bytes) {
  State state = kInitialState;
  const std::uint64_t bits = std::uint64_t{8} * bytes.size();
  for (; bytes.size() >= kBlockBytes; bytes.remove_prefix(kBlockBytes)) compress(state, bytes.data());

  std::string tail = std::string(bytes) + '\x80';
  while (tail.size() % kBlockBytes != kBlockBytes - 8) tail += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>(bits >> shift);
  for (size_t at = 0; at < tail.size(); at += kBlockBytes) compress(state, tail.data() + at);

  Digest digest{};
  for (size_t i = 0; i < digest.size(); ++i)
    digest[i] = static_cast<char>(state[i / 4] >> (24 - 8 * (i % 4)));
  return digest;
}

Digest key_of(std::initializer_list<std::string_view> fields) {
  std::string joined;
  for (const std::string_view field : fields) joined.append(std::to_string(field.size()) + ":").append(field);
  return sha256(joined);
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

}  // namespace heddle::cache
