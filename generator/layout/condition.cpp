#include "generator/layout/condition.hpp"

#include <algorithm>

#include "generator/layout/division.hpp"

namespace heddle {
namespace {

/// y / d + w < 0 is y + d * w < 0, which needs no division and is often the same for a whole vector.
std::optional<Index> without_division(const Index& gap) {
  for (const Index::Term& term : gap.terms()) {
    const Atom& atom = *term.atom;
    const bool is_per_thread = (atom.variation & kByThread) != 0;
    if (term.coefficient != 1 || atom.kind != Atom::Kind::quotient || !atom.size.is_constant() ||
        !is_per_thread) {
      continue;
    }
    const Index scaled = atom.operands[0] + (gap - Index(term.atom)) * atom.size;
    if (scaled.range().is_bounded()) return scaled;
  }
  return std::nullopt;
}

}  // namespace

Condition Condition::never() {
  Condition condition;
  condition.never_ = true;
  return condition;
}

Condition Condition::less(const Index& a, const Index& b) {
  const Index gap = a - b;
  if (gap.range().most < 0) return {};
  if (gap.range().least >= 0) return never();
  if (const auto factored = factor_out(gap, 0)) return less(factored->multiple, 0);
  if (const auto scaled = without_division(gap)) return less(*scaled, 0);
  Condition condition;
  condition.clauses_.push_back({gap.without_constant(), -gap.constant()});
  return condition;
}

Condition Condition::within(const Index& value, const Index& end) {
  return less(-1, value) && less(value, end);
}

Condition Condition::per_thread() const {
  Condition kept = *this;
  std::erase_if(kept.clauses_, [](const Clause& clause) { return clause.value.variation() != kByThread; });
  return kept;
}

Condition operator&&(Condition a, const Condition& b) {
  if (a.never_ || b.never_) return Condition::never();
  for (const Condition::Clause& clause : b.clauses_) {
    const auto place = std::ranges::lower_bound(a.clauses_, clause.value.hash(), {},
                                                [](const Condition::Clause& c) { return c.value.hash(); });
    if (place != a.clauses_.end() && place->value == clause.value) {
      place->bound = std::min(place->bound, clause.bound);
    } else {
      a.clauses_.insert(place, clause);
    }
  }
  return a;
}

}  // namespace heddle
