#include "runtime/reference/windows.hpp"

#include "runtime/reference/views.hpp"

namespace heddle::reference {
namespace {

Positions sources_of_take(const spec::Take& take, const Extents& before, const Extents& after,
                          const Positions& positions, const Indices& indices) {
  const int64_t extent = before[take.axis];
  const int64_t inner = count_of(Extents(before.begin() + take.axis + 1, before.end()));
  const int64_t outer = count_of(Extents(before.begin(), before.begin() + take.axis));
  const int64_t taken = count_of(after) / outer / inner;
  Positions numbers;
  for (const int64_t position : positions) numbers.push_back(position / inner % taken);
  const auto given = take.listed.empty() ? indices(numbers) : std::vector<std::optional<int64_t>>();
  Positions sources;
  for (size_t i = 0; i < positions.size(); ++i) {
    const std::optional<int64_t> index = take.listed.empty() ? given[i] : take.listed[numbers[i]];
    const int64_t line = positions[i] / inner / taken;
    sources.push_back(index ? (line * extent + floor_mod(*index, extent)) * inner + positions[i] % inner
                            : kNoSource);
  }
  return sources;
}

Positions sources_of_windows(const spec::Windows& windows, const Extents& before, const Extents& after,
                             const Positions& positions, const Indices& indices) {
  Extents at;
  Positions numbers;
  for (const int64_t position : positions) {
    unravel(position, after, at);
    for (int k = 0; k < windows.count; ++k) numbers.push_back(at[windows.axis] * windows.count + k);
  }
  const std::vector<std::optional<int64_t>> starts = indices(numbers);
  Positions sources;
  for (auto start = starts.begin(); const int64_t position : positions) {
    unravel(position, after, at);
    at.erase(at.begin() + windows.axis);
    bool is_certain = true;
    for (int axis = windows.axis; axis < windows.axis + windows.count; ++axis, ++start) {
      is_certain = is_certain && start->has_value();
      at[axis] = (floor_mod(start->value_or(0), before[axis]) + at[axis]) % before[axis];
    }
    sources.push_back(is_certain ? ravel(at, before) : kNoSource);
  }
  return sources;
}

}  // namespace

Positions taken_sources(const spec::Op& op, const Extents& before, const Extents& after,
                        const Positions& positions, const Indices& indices) {
  if (positions.empty()) return {};
  const auto* take = std::get_if<spec::Take>(&op.action);
  return take != nullptr
             ? sources_of_take(*take, before, after, positions, indices)
             : sources_of_windows(std::get<spec::Windows>(op.action), before, after, positions, indices);
}

Overlaps::Overlaps(const spec::OverlapAdd& sum, Extents before, Extents after, const Indices& starts)
    : sum_(sum), before_(std::move(before)), after_(std::move(after)) {
  if (sum.hop) return;
  for (const std::optional<int64_t>& start : starts(all_positions({before_[sum.axis] * sum.count}))) {
    const auto [window, k] = std::div(std::ssize(starts_), int64_t{sum.count});
    is_certain_ = is_certain_ && start;
    starts_.push_back(floor_mod(start.value_or(0), after_[sum.axis + k]));
    if (k == 0) by_first_start_.emplace(starts_.back(), window);
  }
}

void Overlaps::add_terms(const Extents& target, Extents& at, int k, Positions& terms) const {
  if (k == sum_.count) return terms.push_back(ravel(at, before_));
  const int axis = sum_.axis + k;
  const int64_t start = starts_[at[sum_.axis] * sum_.count + k];
  for (at[axis + 1] = floor_mod(target[axis] - start, after_[axis]); at[axis + 1] < before_[axis + 1];
       at[axis + 1] += after_[axis])
    add_terms(target, at, k + 1, terms);
}

Positions Overlaps::terms_of(int64_t position) const {
  const int axis = sum_.axis;
  Extents target;
  unravel(position, after_, target);
  Extents at = target;
  at.insert(at.begin() + axis, 0);
  Positions terms;
  const int64_t length = before_[axis + 1];
  if (sum_.hop) {
    for (at[axis] = std::min(target[axis] / *sum_.hop, before_[axis] - 1); at[axis] >= 0; --at[axis]) {
      at[axis + 1] = target[axis] - at[axis] * *sum_.hop;
      if (at[axis + 1] >= length) break;
      terms.push_back(ravel(at, before_));
    }
    return terms;
  }
  for (int64_t i = 0; i < std::min(length, after_[axis]); ++i) {
    const auto [first, last] = by_first_start_.equal_range(floor_mod(target[axis] - i, after_[axis]));
    for (auto window = first; window != last; ++window) {
      at[axis] = window->second;
      add_terms(target, at, 0, terms);
    }
  }
  return terms;
}

}  // namespace heddle::reference
