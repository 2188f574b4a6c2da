#include "generator/layout/division.hpp"

#include <algorithm>
#include <numeric>

namespace heddle {
namespace {

/// The constant divisor of a quotient or remainder of the given kind; otherwise 0.
int64_t constant_divisor(const Atom& atom, Atom::Kind kind) {
  return atom.kind == kind && atom.size.is_constant() ? atom.size.constant() : 0;
}

/// Sorts the terms into those that `factor` divides and the rest, and moves whole multiples of `factor` out
/// of the rest until its least value lies in [0, factor).
Factored split_terms(const Index& value, int64_t factor) {
  Factored split{factor, 0, value.constant()};
  for (const Index::Term& term : value.terms()) {
    if (term.coefficient % factor == 0) {
      split.multiple = split.multiple + Index(term.atom, term.coefficient / factor);
    } else {
      split.rest = split.rest + Index(term.atom, term.coefficient);
    }
  }
  const int64_t carry = floor_div(split.rest.range().least, factor);
  return {factor, split.multiple + carry, split.rest - carry * factor};
}

Index quotient_atom(const Index& dividend, const Size& divisor) {
  const int64_t most = std::max<int64_t>(dividend.range().most, 0);
  const int64_t bound = most == Range::kLimit ? most : most / std::max<int64_t>(divisor.range().least, 1);
  return make_atom(
      {.kind = Atom::Kind::quotient, .operands = {dividend}, .size = divisor, .range = {0, bound}});
}

Index remainder_atom(const Index& dividend, const Size& divisor) {
  const int64_t most = std::max<int64_t>(std::min(dividend.range().most, divisor.range().most - 1), 0);
  return make_atom(
      {.kind = Atom::Kind::remainder, .operands = {dividend}, .size = divisor, .range = {0, most}});
}

/// Of a dividend that `split_terms` and `factor_out` can do no more with.
Index reduced_quotient(const Index& dividend, int64_t divisor) {
  for (const Index::Term& term : dividend.terms()) {
    if (term.coefficient != 1) continue;
    const Index others = dividend - Index(term.atom);
    if (const int64_t inner = constant_divisor(*term.atom, Atom::Kind::quotient)) {
      // (y / e + w) / d is (y + e * w) / (e * d).
      const Index merged = term.atom->operands[0] + others * inner;
      const bool stays_narrow = merged.range().fits_32_bits() || !dividend.range().fits_32_bits();
      if (stays_narrow && merged.range().is_bounded() && inner <= Range::kLimit / divisor) {
        return divide(merged, inner * divisor).quotient;
      }
    }
    const int64_t modulus = constant_divisor(*term.atom, Atom::Kind::remainder);
    if (modulus != 0 && modulus % divisor == 0 && others == 0) {
      // y % (d * e) / d is y / d % e.
      return divide(divide(term.atom->operands[0], divisor).quotient, modulus / divisor).remainder;
    }
  }
  return quotient_atom(dividend, divisor);
}

Index reduced_remainder(const Index& dividend, int64_t divisor) {
  for (const Index::Term& term : dividend.terms()) {
    // Modulo d, y % (d * e) is y.
    const int64_t modulus = constant_divisor(*term.atom, Atom::Kind::remainder);
    if (modulus == 0 || modulus % divisor != 0) continue;
    const Index plain = dividend + (term.atom->operands[0] - Index(term.atom)) * term.coefficient;
    if (plain.range().is_bounded()) return divide(plain, divisor).remainder;
  }
  return remainder_atom(dividend, divisor);
}

/// (g * a + b) by g * d, where b is in [0, g), is a by d, with b left in the remainder.
Division divide_factored(const Factored& dividend, const Size& divisor) {
  const Division inner = divide(dividend.multiple, *divisor.divided_exactly(dividend.factor));
  return {inner.quotient, inner.remainder * dividend.factor + dividend.rest};
}

Division divide_by_constant(const Index& dividend, int64_t divisor) {
  if (divisor == 1) return {dividend, 0};
  // Only launch-time terms can be negative without bound, and then only in elements that a guard excludes.
  if (dividend.range().least == -Range::kLimit) {
    return {quotient_atom(dividend, divisor), remainder_atom(dividend, divisor)};
  }
  const auto [factor, whole, rest] = split_terms(dividend, divisor);
  if (rest.range().most < divisor) return {whole, rest};
  if (const auto factored = factor_out(rest, divisor)) {
    const Division inner = divide_factored(*factored, divisor);
    return {whole + inner.quotient, inner.remainder};
  }
  return {whole + reduced_quotient(rest, divisor), reduced_remainder(rest, divisor)};
}

const Atom& unscaled(const Atom& atom) {
  return atom.kind == Atom::Kind::scaled ? *atom.operands[0].terms().front().atom : atom;
}

/// Rewrites y % d as y - d * (y / d), if the quotient then cancels.
std::optional<Index> cancel_with_quotient(const Index& sum, const Index::Term& term) {
  const Atom& remainder = unscaled(*term.atom);
  const Size weight = (term.atom->kind == Atom::Kind::scaled ? term.atom->size : Size(1)) * term.coefficient;
  const Index& dividend = remainder.operands[0];
  const Index whole = divide(dividend, remainder.size).quotient * remainder.size * weight;
  const Index rewritten = sum - Index(term.atom, term.coefficient) + dividend * weight - whole;
  bool cancelled = false;
  for (const Index::Term& part : whole.terms()) {
    const Atom& base = unscaled(*part.atom);
    const bool is_new = base.kind == Atom::Kind::quotient || base.kind == Atom::Kind::remainder;
    if (!is_new || dividend.coefficient_of(base) != 0) continue;
    if (rewritten.coefficient_of(*part.atom) != 0) return std::nullopt;
    cancelled = true;
  }
  return cancelled ? std::optional(rewritten) : std::nullopt;
}

/// y % a + a * ((y / a + w) % b) is (y + a * w) % (a * b).
std::optional<Index> join_with_next_digit(const Index& sum, const Index::Term& low) {
  const int64_t a = constant_divisor(*low.atom, Atom::Kind::remainder);
  if (a == 0) return std::nullopt;
  for (const Index::Term& high : sum.terms()) {
    const int64_t b = constant_divisor(*high.atom, Atom::Kind::remainder);
    if (b == 0 || high.coefficient % a != 0 || high.coefficient / a != low.coefficient) continue;
    const Index& y = low.atom->operands[0];
    const Index w = high.atom->operands[0] - divide(y, a).quotient;
    if (w.terms().size() >= high.atom->operands[0].terms().size() || b > Range::kLimit / a) continue;
    const Index joined = divide(y + w * a, a * b).remainder;
    if (joined.coefficient_of(*low.atom) != 0 || joined.coefficient_of(*high.atom) != 0) continue;
    return sum - Index(low.atom, low.coefficient) - Index(high.atom, high.coefficient) +
           joined * low.coefficient;
  }
  return std::nullopt;
}

/// Rewrites d * (y / d) as y - y % d, if the remainder then cancels. It may have been simplified until it no
/// longer shows y.
std::optional<Index> cancel_with_remainder(const Index& sum, const Index::Term& term) {
  const int64_t divisor = constant_divisor(*term.atom, Atom::Kind::quotient);
  if (divisor == 0 || term.coefficient % divisor != 0) return std::nullopt;
  const Index& dividend = term.atom->operands[0];
  const int64_t weight = term.coefficient / divisor;
  const Index rest = divide(dividend, divisor).remainder * weight;
  const auto is_in_sum = [&](const Index::Term& part) {
    return sum.coefficient_of(*part.atom) == part.coefficient;
  };
  if (rest.is_constant() || dividend.range().least < 0 || !std::ranges::all_of(rest.terms(), is_in_sum))
    return std::nullopt;
  return sum - Index(term.atom, term.coefficient) - rest + dividend * weight;
}

std::optional<Index> recombine_once(const Index& sum) {
  if (sum.terms().size() < 2) return std::nullopt;
  for (const auto rule : {cancel_with_quotient, join_with_next_digit}) {
    for (const Index::Term& term : sum.terms()) {
      if (unscaled(*term.atom).kind != Atom::Kind::remainder) continue;
      if (auto simpler = rule(sum, term)) return simpler;
    }
  }
  for (const Index::Term& term : sum.terms()) {
    if (auto simpler = cancel_with_remainder(sum, term)) return simpler;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Factored> factor_out(const Index& value, int64_t divisor) {
  std::vector<int64_t> magnitudes;
  for (const Index::Term& term : value.terms()) magnitudes.push_back(std::abs(term.coefficient));
  std::ranges::sort(magnitudes, std::greater());
  int64_t factor = divisor;
  for (const int64_t magnitude : magnitudes) {
    factor = std::gcd(factor, magnitude);
    if (factor == 1) break;
    Factored split = split_terms(value, factor);
    const Range rest = split.rest.range();
    if (rest.least >= 0 && rest.most < factor) return split;
  }
  return std::nullopt;
}

Division divide(const Index& dividend, const Size& divisor) {
  if (divisor.is_constant()) return divide_by_constant(dividend, divisor.constant());
  if (dividend.range().most < divisor.range().least) return {0, dividend};
  if (const auto factored = factor_out(dividend, divisor.content()))
    return divide_factored(*factored, divisor);
  return {quotient_atom(dividend, divisor), remainder_atom(dividend, divisor)};
}

Index recombine(Index sum) {
  // Each rule removes a digit. The bound holds even for a sum on which two rules would undo each other.
  for (size_t budget = 4 * sum.terms().size(); budget > 0; --budget) {
    auto simpler = recombine_once(sum);
    if (!simpler) break;
    sum = std::move(*simpler);
  }
  return sum;
}

Index dot(std::span<const Index> coordinates, std::span<const Size> strides) {
  Index sum;
  for (size_t axis = 0; axis < strides.size(); ++axis) sum = sum + coordinates[axis] * strides[axis];
  return recombine(sum);
}

Coordinates unflatten(const Index& position, const Shape& shape) {
  Coordinates coordinates(shape.size());
  const auto slowest = std::ranges::find_if(shape, [](const Size& extent) { return extent != 1; });
  if (slowest == shape.end()) return coordinates;
  Index rest = position;
  const auto first = static_cast<size_t>(slowest - shape.begin());
  for (size_t axis = shape.size() - 1; axis > first; --axis) {
    Division digit = divide(rest, shape[axis]);
    coordinates[axis] = std::move(digit.remainder);
    rest = std::move(digit.quotient);
  }
  coordinates[first] = rest;
  return coordinates;
}

}  // namespace heddle
