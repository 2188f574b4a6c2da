#include "generator/spec/prover.hpp"

#include <algorithm>

#include "heddle/error.hpp"

namespace heddle::spec {

Prover::Prover(const Pipeline& pipeline, const Size& extent) : naturals_{extent} {
  for (ValueId array = 0; array < pipeline.array_count(); ++array) {
    for (const Size& own : pipeline.shape_of(array)) {
      if (!own.is_monomial()) naturals_.push_back(own);
      // A launch refuses negative factors of a monomial.
      for (const std::string& name : own.is_monomial() ? own.names() : std::set<std::string>())
        ranges_[name] = {0, Range::kLimit};
    }
  }
  for (Size& natural : naturals_) natural = with_ranges(natural);
}

Size Prover::with_ranges(const Size& size) const {
  return size.substitute([&](const std::string& name) {
    return Size::named(name, ranges_.contains(name) ? ranges_.at(name) : Range{});
  });
}

bool Prover::is_natural(const Size& size) const {
  if (size.is_constant()) return size.constant() >= 0;
  int budget = 200;
  try {
    return prove(with_ranges(size), budget);
  } catch (const Error&) {
    return false;  // The proof overflowed.
  }
}

/// Replaces each function by its bounds, until ranges decide.
bool Prover::prove(const Size& size, int& budget) const {
  const auto is_below = [&](const Size& natural) { return (size - natural).range().least >= 0; };
  if (is_below(0) || std::ranges::any_of(naturals_, is_below)) return true;
  if (--budget < 0) return false;
  for (const Size::Term& term : size.terms()) {
    if (term.factors.size() != 1 || term.factors[0].arguments.empty()) continue;
    const Size::Function function = term.factors[0].function;
    const Size& a = term.factors[0].arguments[0];
    const Size& b = term.factors[0].arguments[1];
    const Size rest = size - Size(term);
    const auto holds_with = [&](const Size& bound) { return prove(rest + bound * term.coefficient, budget); };
    if (function == Size::Function::min || function == Size::Function::max) {
      const bool needs_both = (function == Size::Function::min) == (term.coefficient > 0);
      if (needs_both ? holds_with(a) && holds_with(b) : holds_with(a) || holds_with(b)) return true;
    } else if (function == Size::Function::floor_div && b.is_constant() && b.constant() > 0) {
      // b * (a // b) lies in [a - b + 1, a], and a whole number above -1 is natural.
      const Size bound = term.coefficient > 0 ? a - b + 1 : a;
      if (prove(rest * b + bound * term.coefficient + b - 1, budget)) return true;
    }
  }
  return false;
}

Size Prover::smaller(const Size& a, const Size& b) const {
  return is_natural(b - a) ? a : is_natural(a - b) ? b : min(a, b);
}

Size Prover::larger(const Size& a, const Size& b) const {
  return is_natural(a - b) ? a : is_natural(b - a) ? b : max(a, b);
}

}  // namespace heddle::spec
