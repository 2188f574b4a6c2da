#include "generator/spec/sizes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/limits.hpp"
#include "generator/spec/parse.hpp"

namespace heddle::spec {
namespace {

/// Two sizes without the names that they share.
std::pair<Size, Size> cancel_names(Size a, Size b) {
  for (const std::string& text : a.names()) {
    const Size name = Size::named(text);
    while (a != 0 && b != 0) {
      const auto rest_of_a = a.divided_exactly(name);
      const auto rest_of_b = b.divided_exactly(name);
      if (!rest_of_a || !rest_of_b) break;
      a = *rest_of_a;
      b = *rest_of_b;
    }
  }
  return {a, b};
}

[[noreturn]] void fail_for_names(const Node& node, std::string_view cause,
                                 const std::set<std::string>& names) {
  if (names.empty()) node.fail(cause);
  const bool one = names.size() == 1;
  throw SizesMustBeFixed(
      fmt::format(
          "{}: {}, and {} {} not known until launch; fix {} when the plan is made (--set {}=VALUE, or "
          "the plan's sizes)",
          node.place(), cause, listed(Words(names.begin(), names.end()), "and"), one ? "is" : "are",
          one ? "it" : "them", *names.begin()),
      {names.begin(), names.end()});
}

int nesting_of(const Size& size) {
  int depth = 0;
  for (const Size::Term& term : size.terms()) {
    for (const Size::Factor& factor : term.factors) {
      for (const Size& argument : factor.arguments) depth = std::max(depth, 1 + nesting_of(argument));
    }
  }
  return depth;
}

}  // namespace

void fail_unfixed(const Node& node, std::string_view cause, const Size& size) {
  fail_for_names(node, cause, size.names());
}

void fail_unequal(const Node& node, std::string_view cause, const Size& a, const Size& b) {
  const auto [left, right] = cancel_names(a, b);
  std::set<std::string> names = left.names();
  names.merge(right.names());
  fail_for_names(node, cause, names);
}

Size divide(const Node& node, std::string_view cause, const Size& dividend, const Size& divisor) {
  if (divisor == 0) node.fail(cause);
  if (const auto quotient = dividend.divided_exactly(divisor)) return *quotient;
  const auto [left, right] = cancel_names(dividend, divisor);
  // If the divisor has no name of its own left, any name of the dividend might supply the missing factor.
  if (!right.is_constant()) fail_unfixed(node, cause, right);
  fail_unfixed(node, cause, left);
}

Size normal_quotient(const Size& dividend, const Size& divisor) {
  if (!divisor.is_constant() || divisor.constant() <= 0) return floor_div(dividend, divisor);
  Size whole;
  for (Size::Term term : dividend.terms()) {
    if (!term.factors.empty() && term.coefficient % divisor.constant() != 0) continue;
    term.coefficient = floor_div(term.coefficient, divisor.constant());
    whole = whole + Size(std::move(term));
  }
  return whole + floor_div(dividend - whole * divisor, divisor);
}

void check_intricacy(const Node& node, const Size& size) {
  if (size.is_constant()) return;
  if (size.terms().size() > kMaxSizeTerms || nesting_of(size) > kMaxSizeNesting ||
      size.spelling().size() > kMaxExpressionLength) {
    fail_unfixed(node,
                 fmt::format("a size is above the limit of {} terms, {} levels or {} characters",
                             kMaxSizeTerms, kMaxSizeNesting, kMaxExpressionLength),
                 size);
  }
}

void check_rank(const Node& node, size_t rank) {
  if (rank > kMaxRank) node.fail(fmt::format("rank {} is above the rank limit of {}", rank, kMaxRank));
}

void check_element_count(const Node& node, const Shape& shape) {
  __int128_t count = 1;
  size_t names = 0;
  size_t terms = 1;
  for (const Size& extent : shape) {
    if (extent == 0) continue;
    __int128_t weight = 0;
    size_t degree = 0;
    for (const Size::Term& term : extent.terms()) {
      weight += term.coefficient < 0 ? -__int128_t{term.coefficient} : term.coefficient;
      degree = std::max(degree, term.factors.size());
    }
    if (names += degree; names > kMaxShapeNames)
      node.fail(fmt::format("the shape is above the limit of {} named factors", kMaxShapeNames));
    if (!extent.is_monomial()) check_intricacy(node, extent);
    if (terms *= extent.terms().size(); terms > kMaxSizeTerms)
      fail_unfixed(node, fmt::format("the shape is above the limit of {} terms", kMaxSizeTerms), extent);
    if (count *= weight; count > kMaxElements) {
      node.fail(
          fmt::format("the shape {} is above the limit of 2^48 elements in an array", to_string(shape)));
    }
  }
}

}  // namespace heddle::spec
