#include "generator/layout/shared_layout.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "generator/layout/banks.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

constexpr int kSampledWarps = 4;
constexpr size_t kKeptPatterns = 8;
/// What issuing one more instruction costs, in wavefronts.
constexpr double kInstructionCost = 0.3;
/// Padding that doubles the footprint must save this fraction of the wavefronts.
constexpr double kPaddingCost = 0.1;
/// A layout that saves a barrier may cost so many times the best.
constexpr double kBarrierWorth = 1.15;

/// One instruction of one warp: for each live lane, its number and then its coordinates or digits.
using WarpAccess = std::vector<std::vector<int32_t>>;

/// accesses[warp][slot], for the first few warps.
std::vector<std::vector<WarpAccess>> sample(const Team& team, const std::vector<Site>& sites) {
  const int threads = std::min(team.threads, kSampledWarps * kWarp);
  Evaluator evaluate(threads);
  Evaluator::Column numbers(threads);
  std::iota(numbers.begin(), numbers.end(), 0);
  evaluate.bind(team.thread(), numbers);
  std::vector<std::vector<WarpAccess>> accesses(ceil_div(threads, kWarp),
                                                std::vector<WarpAccess>(sites.size()));
  for (size_t slot = 0; slot < sites.size(); ++slot) {
    const Evaluator::Column live = evaluate(sites[slot].live);
    std::vector<Evaluator::Column> axes;
    for (const Index& coordinate : sites[slot].at) axes.push_back(evaluate(coordinate));
    for (int thread = 0; thread < threads; ++thread) {
      if (live[thread] == 0) continue;
      std::vector<int32_t>& lane =
          accesses[thread / kWarp][slot].emplace_back(axes.size() + 1, thread % kWarp);
      for (size_t axis = 0; axis < axes.size(); ++axis)
        lane[axis + 1] = static_cast<int32_t>(axes[axis][thread]);
    }
  }
  return accesses;
}

int64_t digit_value(const Digit& digit, const std::vector<int32_t>& lane) {
  return static_cast<uint32_t>(lane[digit.axis + 1]) / static_cast<uint32_t>(digit.weight) %
         static_cast<uint32_t>(digit.extent);
}

int64_t offset_in(const SharedLayout& layout, const std::vector<int32_t>& lane) {
  int64_t offset = 0;
  for (size_t i = 0; i < layout.digits.size(); ++i)
    offset += digit_value(layout.digits[i], lane) * layout.strides[i];
  return offset;
}

SharedLayout padded(const std::vector<Digit>& digits, const std::vector<int64_t>& padding) {
  SharedLayout layout{digits, {}};
  for (size_t i = 0; i < digits.size(); ++i) {
    layout.strides.push_back(i == 0 ? 1 : layout.strides.back() * digits[i - 1].extent + padding[i]);
  }
  return layout;
}

/// One side's accesses to one order of digits, reduced to the few patterns that they are translations of.
class Traffic {
 public:
  Traffic(const std::vector<std::vector<WarpAccess>>& accesses, const std::vector<Digit>& digits,
          int element_bytes, int widest_bytes)
      : element_bytes_(element_bytes) {
    const SharedLayout dense = padded(digits, std::vector<int64_t>(digits.size()));
    width_ = std::max(widest_bytes / element_bytes, 1);
    while (width_ > 1 && !fills_vectors(accesses.front(), dense)) width_ /= 2;
    std::map<std::vector<int32_t>, double> counts;
    for (const std::vector<WarpAccess>& warp : accesses) {
      for (const WarpAccess& access : warp) {
        if (!access.empty() && offset_in(dense, access.front()) % width_ == 0)
          counts[pattern_of(access, digits)] += 1;
      }
    }
    for (auto& [lanes, count] : counts) patterns_.emplace_back(count, lanes);
    std::ranges::stable_sort(patterns_, std::greater(), &Pattern::first);
    // The commonest patterns stand for the rest.
    for (size_t i = kKeptPatterns; i < patterns_.size(); ++i)
      patterns_[i % kKeptPatterns].first += patterns_[i].first;
    patterns_.resize(std::min(patterns_.size(), kKeptPatterns));
  }

  [[nodiscard]] int64_t width() const { return width_; }

  [[nodiscard]] double cost(const std::vector<int64_t>& strides) const {
    double total = 0;
    for (const auto& [count, lanes] : patterns_)
      total += count * (wavefronts(lanes, strides) + kInstructionCost);
    return total;
  }

 private:
  using Pattern = std::pair<double, std::vector<int32_t>>;

  /// Whether the slots of a couple of lanes come in aligned runs of `width_`.
  [[nodiscard]] bool fills_vectors(const std::vector<WarpAccess>& warp, const SharedLayout& dense) const {
    for (const size_t lane : {0, 1}) {
      std::map<int64_t, int64_t> members;
      for (const WarpAccess& access : warp) {
        if (lane < access.size()) ++members[offset_in(dense, access[lane]) / width_];
      }
      if (std::ranges::any_of(members, [&](const auto& vector) { return vector.second % width_ != 0; }))
        return false;
    }
    return true;
  }

  /// For each lane, its number and its digits less those of the first lane.
  static std::vector<int32_t> pattern_of(const WarpAccess& access, const std::vector<Digit>& digits) {
    std::vector<int32_t> pattern;
    pattern.reserve(access.size() * (digits.size() + 1));
    for (const std::vector<int32_t>& lane : access) {
      pattern.push_back(lane[0]);
      for (const Digit& digit : digits)
        pattern.push_back(static_cast<int32_t>(digit_value(digit, lane) - digit_value(digit, access[0])));
    }
    return pattern;
  }

  [[nodiscard]] int wavefronts(const std::vector<int32_t>& lanes, const std::vector<int64_t>& strides) const {
    BankCounter banks(static_cast<int>(width_) * element_bytes_);
    for (size_t i = 0; i < lanes.size(); i += strides.size() + 1) {
      int64_t offset = 0;
      for (size_t d = 0; d < strides.size(); ++d) offset += lanes[i + 1 + d] * strides[d];
      banks.add(lanes[i], offset * element_bytes_);
    }
    return banks.wavefronts();
  }

  int element_bytes_;
  int64_t width_;  ///< Elements in one access.
  std::vector<Pattern> patterns_;
};

/// Cuts a digit in two where the elements before first fill whole rows of banks, which gives padding a place
/// there.
std::vector<Digit> cut_at_row(std::vector<Digit> digits, int element_bytes) {
  std::erase_if(digits, [](const Digit& digit) { return digit.extent == 1; });
  int64_t bytes = element_bytes;
  for (size_t i = 0; i < digits.size() && bytes % kLineBytes != 0; bytes *= digits[i++].extent) {
    const int64_t low = kLineBytes / std::gcd<int64_t>(bytes, kLineBytes);
    if (digits[i].extent <= low || digits[i].extent % low != 0) continue;
    digits.insert(digits.begin() + i + 1, {digits[i].axis, digits[i].extent / low, digits[i].weight * low});
    digits[i].extent = low;
  }
  return digits;
}

/// For each side.
using Samples = std::vector<std::vector<std::vector<WarpAccess>>>;

std::vector<Traffic> traffic_of(const Samples& samples, const std::vector<Digit>& digits, int element_bytes,
                                int widest_bytes) {
  std::vector<Traffic> sides;
  for (const auto& side : samples) sides.emplace_back(side, digits, element_bytes, widest_bytes);
  return sides;
}

double cost_of(const std::vector<Traffic>& sides, const std::vector<int64_t>& strides) {
  double cost = 0;
  for (const Traffic& side : sides) cost += side.cost(strides);
  return cost;
}

int64_t widest_of(const std::vector<Traffic>& sides) {
  int64_t width = 1;
  for (const Traffic& side : sides) width = std::max(width, side.width());
  return width;
}

/// With the widest accesses that its padding leaves aligned.
double cost_of(const Samples& samples, const SharedLayout& layout, int element_bytes) {
  int64_t widest_bytes = kWidestAccess;
  for (size_t i = 1; i < layout.digits.size(); ++i) {
    const int64_t padding = layout.strides[i] - layout.strides[i - 1] * layout.digits[i - 1].extent;
    widest_bytes = std::gcd(widest_bytes, padding * element_bytes);
  }
  return cost_of(traffic_of(samples, layout.digits, element_bytes, static_cast<int>(widest_bytes)),
                 layout.strides);
}

struct Scored {
  SharedLayout layout;
  double cost = std::numeric_limits<double>::infinity();
  bool conflict_free = false;
};

/// Improves the padding before one digit at a time, in steps that keep vectors aligned.
Scored best_padding(const std::vector<Digit>& digits, const std::vector<Traffic>& sides,
                    const LayoutRequest& request) {
  const int64_t unit = std::max<int64_t>(widest_of(sides), kBankBytes / request.element_bytes);
  // With no strides, all lanes take one word, and none conflict.
  const double least = cost_of(sides, std::vector<int64_t>(digits.size(), 0));
  std::vector<int64_t> padding(digits.size());
  const int64_t dense = padded(digits, padding).footprint();
  // Padding may add a quarter, since more would cost resident blocks.
  const int64_t most =
      std::min(request.most_bytes / request.element_bytes, dense + dense / 4 + kLineBytes / kBankBytes);
  Scored best;
  const auto improves = [&](const std::vector<int64_t>& trial) {
    SharedLayout layout = padded(digits, trial);
    const int64_t footprint = layout.footprint();
    if (footprint > std::max(most, dense)) return false;
    const double traffic = cost_of(sides, layout.strides);
    const double cost =
        traffic * (1 + kPaddingCost * static_cast<double>(footprint - dense) / static_cast<double>(dense));
    if (cost >= best.cost) return false;
    best = {std::move(layout), cost, traffic <= least};
    return true;
  };
  improves(padding);
  for (int sweep = 0; sweep < 2 && !best.conflict_free; ++sweep) {
    for (size_t i = digits.size(); i-- > 1;) {
      std::vector<int64_t> trial = padding;
      if (padded(digits, padding).strides[i] % unit != 0 && unit * request.element_bytes > kBankBytes)
        continue;
      for (trial[i] = 0; trial[i] * request.element_bytes < kLineBytes; trial[i] += unit) {
        if (trial != padding && improves(trial)) padding = trial;
      }
    }
  }
  return best;
}

Scored best_layout(const Samples& samples, const LayoutRequest& request) {
  Scored best;
  for (const std::vector<Digit>& order : request.orders) {
    const std::vector<Digit> digits = cut_at_row(order, request.element_bytes);
    // Narrower accesses allow finer padding, which may be worth their instructions.
    for (const int widest_bytes : {kWidestAccess, kBankBytes}) {
      const std::vector<Traffic> sides = traffic_of(samples, digits, request.element_bytes, widest_bytes);
      Scored scored = best_padding(digits, sides, request);
      const bool settled = scored.conflict_free || widest_of(sides) * request.element_bytes <=
                                                       std::max(kBankBytes, request.element_bytes);
      if (scored.cost < best.cost) best = std::move(scored);
      if (settled) break;
    }
  }
  return best;
}

}  // namespace

int64_t SharedLayout::footprint() const {
  int64_t last = 0;
  for (size_t i = 0; i < digits.size(); ++i) last += (digits[i].extent - 1) * strides[i];
  return last + 1;
}

Index SharedLayout::offset_of(const Coordinates& at) const {
  // Digits that follow each other both along an axis and in memory need not be told apart.
  SharedLayout merged;
  for (size_t i = 0; i < digits.size(); ++i) {
    Digit* last = merged.digits.empty() ? nullptr : &merged.digits.back();
    if (last && last->axis == digits[i].axis && last->weight * last->extent == digits[i].weight &&
        merged.strides.back() * last->extent == strides[i]) {
      last->extent *= digits[i].extent;
    } else {
      merged.digits.push_back(digits[i]);
      merged.strides.push_back(strides[i]);
    }
  }
  const std::vector<Size> steps(merged.strides.begin(), merged.strides.end());
  return dot(split_digits(merged.digits, at), steps);
}

SharedLayout choose_layout(const Team& team, const LayoutRequest& request) {
  const Samples own{sample(team, request.sides[0]), sample(team, request.sides[1])};
  const Scored best = best_layout(own, request);
  const auto is_as_good = [&](const SharedLayout& layout) {
    return cost_of(own, layout, request.element_bytes) <= best.cost * kBarrierWorth;
  };
  if (request.previous && is_as_good(*request.previous)) return *request.previous;
  if (request.later.empty()) return best.layout;
  Samples all = own;
  for (const std::vector<Site>& side : request.later) all.push_back(sample(team, side));
  const SharedLayout lasting = best_layout(all, request).layout;
  return is_as_good(lasting) ? lasting : best.layout;
}

}  // namespace heddle
