#include "generator/emit/reduction.hpp"

#include <algorithm>
#include <unordered_set>

#include "generator/builders/dead_slots.hpp"
#include "generator/builders/warp_slots.hpp"
#include "generator/layout/division.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

/// Stands for no element.
constexpr int64_t kNoElement = -1;

/// For each thread, a number that tells the site's elements apart.
Evaluator::Column elements_at(Evaluator& evaluate, const Coordinates& at, const Condition& live) {
  Evaluator::Column keys(evaluate.points());
  for (const Index& coordinate : at) {
    std::ranges::transform(keys, evaluate(coordinate), keys.begin(), [](int64_t key, int64_t value) {
      return static_cast<int64_t>(mix_hash(key, value) >> 1);
    });
  }
  std::ranges::transform(keys, evaluate(live), keys.begin(),
                         [](int64_t key, int64_t holds) { return holds != 0 ? key : kNoElement; });
  return keys;
}

Condition clauses_where(const Condition& all, const std::function<bool(const Condition& clause)>& is_kept) {
  Condition kept;
  for (const auto& [value, bound] : all.clauses()) {
    if (const Condition clause = Condition::less(value, bound); is_kept(clause)) kept = kept && clause;
  }
  return kept;
}

Index value_of(ThreadDigit digit, const Team& team) {
  return divide(divide(team.thread(), digit.stride).quotient, digit.extent).remainder;
}

}  // namespace

Site ReductionBuilder::result_of(Site term) const {
  for (const int dimension : dimensions_) term.at[dimension] = 0;
  return term;
}

/// Coordinates are compared by their values, since the same one may be written in two ways.
std::vector<std::vector<const Term*>> ReductionBuilder::sort_by_result(const std::vector<Term>& terms) const {
  Evaluator evaluate = kernel_.team().evaluator();
  std::vector<Evaluator::Column> results;
  std::vector<std::vector<const Term*>> sorted;
  for (const Term& term : terms) {
    if (term.counts.is_never()) continue;
    Evaluator::Column own = elements_at(evaluate, result_of(term.site).at, term.site.live);
    const auto takes_it = [&](const Evaluator::Column& result) {
      return std::ranges::equal(own, result, [](int64_t a, int64_t b) { return a == kNoElement || a == b; });
    };
    const size_t number = std::ranges::find_if(results, takes_it) - results.begin();
    if (number == results.size()) {
      results.push_back(std::move(own));
      sorted.emplace_back();
    }
    sorted[number].push_back(&term);
  }
  return sorted;
}

Element ReductionBuilder::add_up(std::span<const Term* const> terms, const Element& total) {
  const Element identity = reducer_.identity(kernel_.ir());
  const bool needs_no_check = std::ranges::all_of(terms, [&](const Term* term) {
    return fills_for_nothing(kernel_, term->counts, term->value, identity);
  });
  // Otherwise what all the terms depend on is checked once for all.
  const Condition common = clauses_where(terms.front()->counts, [&](const Condition& clause) {
    return !needs_no_check &&
           std::ranges::all_of(terms, [&](const Term* term) { return term->counts.implies(clause); });
  });
  std::vector<Element> values;
  for (const Term* term : terms) {
    const Condition own =
        clauses_where(term->counts, [&](const Condition& clause) { return !common.implies(clause); });
    values.push_back(fill_outside(kernel_, own, term->value, identity));
  }
  const Element part = fill_outside(kernel_, common, reducer_.combine(values), identity);
  return total.re ? reducer_.combine(total, part) : part;
}

std::vector<Item> ReductionBuilder::accumulate(const std::vector<Term>& terms,
                                               std::span<const Element> totals, size_t at_once) {
  const std::vector<std::vector<const Term*>> sorted = sort_by_result(terms);
  const size_t batch = sorted.size() > 1 ? at_once : terms.size();
  std::vector<Item> parts;
  for (const std::vector<const Term*>& own : sorted)
    parts.push_back({result_of(own.front()->site), totals.empty() ? Element() : totals[parts.size()], {}});
  for (size_t first = 0; first < terms.size(); first += batch) {
    for (size_t k = 0; k < sorted.size(); ++k) {
      const std::span own(sorted[k]);
      if (first < own.size())
        parts[k].value = add_up(own.subspan(first, std::min(batch, own.size() - first)), parts[k].value);
    }
  }
  for (const Item& part : parts) {
    part.value.re.pin();
    if (part.value.im) part.value.im.pin();
  }
  return parts;
}

void ReductionBuilder::cross(std::span<Item> parts, ThreadDigit digit, int takers, Exchanger& exchanger) {
  const Team& team = kernel_.team();
  const Condition takes_part = Condition::less(team.thread(), takers);
  const Index first = recombine(team.thread() - value_of(digit, team) * digit.stride);
  std::vector<Item> held;
  std::vector<Site> wanted;
  for (int64_t slot = 0; slot < std::ssize(parts); ++slot) {
    held.push_back({{{team.thread(), slot}, takes_part}, parts[slot].value, {}});
    for (int partner = 0; partner < digit.extent; ++partner)
      wanted.push_back({{first + partner * digit.stride, slot}, takes_part});
  }
  const ExchangeSpace space{
      .dtype = dtype_, .orders = {{{0, team.threads, 1}, {1, std::ssize(parts), 1}}}, .may_pad = false};
  exchanger.stream(space, held, wanted, digit.extent,
                   [&](size_t first_wanted, const std::vector<Element>& values) {
                     parts[first_wanted / digit.extent].value = reducer_.combine(values);
                   });
}

std::vector<Item> ReductionBuilder::combine(std::vector<Item> parts, const Crossing& crossing,
                                            Exchanger& exchanger) {
  Condition is_first;
  for (const int mask : crossing.lane_masks) {
    for (Item& part : parts) {
      const Element& own = part.value;
      part.value = reducer_.combine(
          own, {shuffle_xor(own.re, mask), own.im ? shuffle_xor(own.im, mask) : ir::Value()});
    }
    is_first = is_first && Condition::less(value_of({mask, 2}, kernel_.team()), 1);
  }
  const size_t batch = std::max(kCrossingBytes / (kernel_.team().threads * bytes_of(dtype_)), 1);
  for (const ThreadDigit digit : crossing.others) {
    for (size_t first = 0; first < parts.size(); first += batch)
      cross(std::span(parts).subspan(first, std::min(batch, parts.size() - first)), digit, crossing.takers,
            exchanger);
    is_first = is_first && Condition::less(value_of(digit, kernel_.team()), 1);
  }
  for (Item& part : parts) part.unique = is_first;
  check_each_has_one_writer(parts);
  return parts;
}

/// A result with two would lack the other's terms, and nothing else would tell.
void ReductionBuilder::check_each_has_one_writer(const std::vector<Item>& results) const {
  Evaluator evaluate = kernel_.team().evaluator();
  std::unordered_set<int64_t> seen;
  for (const Item& result : results) {
    for (const int64_t element : elements_at(evaluate, result.site.at, result.site.live && result.unique))
      ensure(element == kNoElement || seen.insert(element).second, "all terms of a result meet");
  }
}

}  // namespace heddle
