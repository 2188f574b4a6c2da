#include "generator/tile/crossing.hpp"

#include <algorithm>
#include <bit>

namespace heddle {
namespace {

/// A thread reads so many partners' results at most, unless their number is a larger prime.
constexpr int kMostPartners = 32;

void add_thread_digit(ThreadDigit digit, Crossing& crossing) {
  for (; digit.extent % 2 == 0 && digit.stride < kWarp &&
         std::has_single_bit(static_cast<unsigned>(digit.stride));
       digit = {digit.stride * 2, digit.extent / 2})
    crossing.lane_masks.push_back(digit.stride);
  while (digit.extent > 1) {
    int partners = std::min(digit.extent, kMostPartners);
    while (digit.extent % partners != 0) --partners;
    if (partners == 1) partners = digit.extent;
    crossing.others.push_back({digit.stride, partners});
    digit = {digit.stride * partners, digit.extent / partners};
  }
}

}  // namespace

std::optional<Crossing> find_crossing(const Placement& terms, std::span<const int> reduced, int threads) {
  if (terms.cascade && terms.cascade->role != Cascade::Role::plain) return std::nullopt;
  const Distribution distribution = terms.along_dimensions();
  // Stretches of reduced digits, each from the weight of its first to that of the digit after it.
  std::vector<std::pair<int64_t, int64_t>> spans;
  int64_t elements = 1;
  for (const Digit& digit : distribution.thread_digits()) {
    if (digit.extent > 1 && std::ranges::count(reduced, digit.axis) > 0) {
      if (spans.empty() || spans.back().second != elements) spans.emplace_back(elements, elements);
      spans.back().second *= digit.extent;
    }
    elements *= digit.extent;
  }

  const int64_t run = distribution.run;
  const int64_t round = std::min(run * distribution.takers_among(threads), elements);
  const auto is_clean_cut = [&](int64_t weight) {
    return weight == elements || run % weight == 0 || weight % round == 0 ||
           (weight % run == 0 && round % weight == 0);
  };
  Crossing crossing{.takers = static_cast<int>(round / run), .results = terms.slots(threads)};
  for (const auto& [begin, end] : spans) {
    if (!is_clean_cut(begin) || !is_clean_cut(end)) return std::nullopt;
    const int64_t first = std::max(begin, run);
    const int64_t partners = std::max<int64_t>(std::min(end, round) / first, 1);
    add_thread_digit({static_cast<int>(first / run), static_cast<int>(partners)}, crossing);
    crossing.results *= static_cast<double>(partners * begin) / static_cast<double>(end);
  }
  crossing.results = std::max(crossing.results, 1.0);
  return crossing;
}

}  // namespace heddle
