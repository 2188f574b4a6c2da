#include "runtime/bulk/reduction.hpp"

#include "runtime/bulk/pieces.hpp"

namespace heddle::bulk {
namespace {

using reference::Real;

constexpr size_t kContenders = 8;
/// A result of fewer terms is computed again when it is asked for again.
constexpr int64_t kFewestTermsToKeep = 128;

}  // namespace

Reduction::Reduction(const spec::Op& op, DType from, const SizeValues& sizes, Source source)
    : reduce_(std::get<spec::Reduce>(op.action)),
      from_(from),
      to_(op.dtype),
      terms_(reduce_, sizes),
      source_(std::move(source)) {}

std::vector<Tally> Reduction::tallies(const Positions& positions) {
  const auto tally = [&](const Positions& rising) {
    return terms_.count() < kFewestTermsToKeep ? compute(rising) : recall_or_compute(rising);
  };
  if (std::ranges::adjacent_find(positions, std::greater_equal()) == positions.end()) return tally(positions);
  Positions distinct = positions;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  const std::vector<Tally> each = tally(distinct);
  std::vector<Tally> all;
  for (const int64_t position : positions)
    all.push_back(each[std::ranges::lower_bound(distinct, position) - distinct.begin()]);
  return all;
}

Cell Reduction::result_of(const Tally& tally) const {
  switch (reduce_.reducer) {
    case spec::Reducer::sum:
      return cell_of(
          to_, is_integer(to_) ? static_cast<Real>(static_cast<int64_t>(tally.integer_sum)) : tally.sum);
    case spec::Reducer::mean: {
      const reference::Complex mean = tally.sum / static_cast<Real>(terms_.count());
      return cell_of(to_, is_complex(to_) ? mean : mean.real());
    }
    case spec::Reducer::max:
    case spec::Reducer::min: return cell_of(to_, tally.contenders.front().value);
    default: return cell_of(to_, static_cast<Real>(tally.contenders.front().number));
  }
}

std::vector<Tally> Reduction::recall_or_compute(const Positions& positions) {
  std::unique_lock lock(mutex_);
  Positions missing = positions;
  std::erase_if(missing, [&](int64_t position) { return known_.contains(position); });
  // A long reduction takes all cores, and other threads had better wait than repeat it.
  if (terms_.count() < kElementsPerThread) lock.unlock();
  std::vector<Tally> tallies = compute(missing);
  if (!lock) lock.lock();
  for (size_t i = 0; i < missing.size(); ++i) known_.emplace(missing[i], std::move(tallies[i]));
  tallies.clear();
  for (const int64_t position : positions) tallies.push_back(known_.at(position));
  return tallies;
}

std::vector<Tally> Reduction::compute(const Positions& positions) const {
  std::vector<Tally> tallies(positions.size());
  const int64_t count = terms_.count();
  if (count == 0 || positions.empty()) return tallies;
  Positions origins = positions;
  for (int64_t& origin : origins) origin = terms_.origin_of(origin);

  // A part is a stretch of the terms of a group of results.
  const int64_t results = std::ssize(positions);
  const int64_t group = std::clamp<int64_t>(kBatch / terms_.run(), 1, results);
  const int64_t stretch = kElementsPerThread / group;
  const int64_t stretches = ceil_div(count, stretch);
  std::mutex merging;
  in_pieces(ceil_div(results, group) * stretches, 1, results * count, [&](int64_t number, int64_t) {
    const int64_t result = number / stretches * group;
    const int64_t term = number % stretches * stretch;
    const std::vector<Tally> parts =
        compute_part(std::span(origins).subspan(result, std::min(group, results - result)), term,
                     std::min(term + stretch, count));
    const std::lock_guard lock(merging);
    for (size_t i = 0; i < parts.size(); ++i) add(tallies[result + i], parts[i]);
  });
  return tallies;
}

std::vector<Tally> Reduction::compute_part(std::span<const int64_t> origins, int64_t first,
                                           int64_t end) const {
  std::vector<Tally> tallies(origins.size());
  const int64_t terms_per_batch = std::max<int64_t>(kBatch / std::ssize(origins), 1);
  for (int64_t begin = first; begin < end; begin += terms_per_batch) {
    Positions offsets;
    for (int64_t term = begin; term < std::min(begin + terms_per_batch, end); ++term)
      offsets.push_back(terms_.offset_of(term));
    // Neighbours in the argument are asked for together, since they share their rows and slabs.
    const auto for_each_term = [&](const auto& visit) {
      for (int64_t start = 0; start < std::ssize(offsets); start += terms_.run()) {
        const int64_t stop = std::min(start + terms_.run(), std::ssize(offsets));
        for (size_t result = 0; result < origins.size(); ++result) {
          for (int64_t i = start; i < stop; ++i) visit(result, i);
        }
      }
    };
    Positions sources;
    sources.reserve(origins.size() * offsets.size());
    for_each_term([&](size_t result, int64_t i) { sources.push_back(origins[result] + offsets[i]); });
    const Cells cells = source_(sources);
    auto cell = cells.begin();
    for_each_term([&](size_t result, int64_t i) { add(tallies[result], *cell++, begin + i); });
  }
  return tallies;
}

void Reduction::add(Tally& tally, Cell term, int64_t number) const {
  if (!reduce_.adds()) return add(tally, Tally::Contender{value_of(from_, term).real(), number});
  if (is_integer(to_)) {
    tally.integer_sum += static_cast<uint64_t>(integer_in(term));
    return;
  }
  if (is_integer(from_)) term.imag(0);
  tally.sum += term;
  for (const double part : {term.real(), term.imag()}) tally.size += std::isfinite(part) ? std::abs(part) : 0;
}

void Reduction::add(Tally& tally, const Tally& part) const {
  tally.sum += part.sum;
  tally.size += part.size;
  tally.integer_sum += part.integer_sum;
  for (const Tally::Contender& contender : part.contenders) add(tally, contender);
}

void Reduction::add(Tally& tally, const Tally::Contender& contender) const {
  const auto precedes = [&](const Tally::Contender& a, const Tally::Contender& b) {
    return a.number < b.number ? !reference::beats(reduce_.reducer, b.value, a.value)
                               : reference::beats(reduce_.reducer, a.value, b.value);
  };
  std::vector<Tally::Contender>& best = tally.contenders;
  if (best.size() == kContenders) {
    if (!precedes(contender, best.back())) return;
    best.pop_back();
  }
  best.insert(std::ranges::upper_bound(best, contender, precedes), contender);
}

}  // namespace heddle::bulk
