#include "generator/spec/sizes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/limits.hpp"
#include "generator/spec/parse.hpp"

namespace heddle::spec {
namespace {

constexpr std::string_view kSizeRole = "a size";

bool is_reserved(std::string_view name) {
  return name == "x" || name == "pi" || name == "input" || name == "output" || is_numbered(name, 'i') ||
         is_numbered(name, 'n');
}

/// Two monomials without the names that they share.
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

}  // namespace

void Names::declare(const Node& node, std::string_view role) {
  const std::string_view name = read_identifier(node);
  if (is_reserved(name)) {
    node.fail(
        fmt::format("{} cannot name {}: x, pi, input, output, and i or n followed by digits are reserved",
                    quote(name), role));
  }
  const std::string_view taken_by = roles_.emplace(name, role).first->second;
  if (taken_by != role)
    node.fail(fmt::format("{} cannot name {}: it already names {}", quote(name), role, taken_by));
}

bool Names::is_size(std::string_view name) const {
  const auto found = roles_.find(name);
  return found != roles_.end() && found->second == kSizeRole;
}

Size Names::read_size(const Node& node, Bounds bounds) {
  if (whole_number(node)) return read_integer(node, bounds);
  if (!node.is(Node::Type::string) || !is_identifier(node.text()))
    node.fail_expecting("an integer or a name");
  declare(node, kSizeRole);
  const std::string name(node.text());
  const auto given = given_.find(name);
  if (given == given_.end()) return Size::named(*open_.insert(name).first);
  const int64_t value = given->second;
  if (value < bounds.least || value > bounds.most) {
    node.fail(fmt::format("{} is set to {}, but must be at {} {} here", name, value,
                          value < bounds.least ? "least" : "most",
                          std::clamp(value, bounds.least, bounds.most)));
  }
  fixed_.insert(*given);
  return value;
}

int64_t Names::read_constant(const Node& node, Bounds bounds) {
  const Size size = read_size(node, bounds);
  if (!size.is_constant()) fail_unfixed(node, "this must be a constant integer", size);
  return size.constant();
}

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

void check_rank(const Node& node, size_t rank) {
  if (rank > kMaxRank) node.fail(fmt::format("rank {} is above the rank limit of {}", rank, kMaxRank));
}

void check_element_count(const Node& node, const Shape& shape) {
  int64_t count = 1;
  size_t names = 0;
  for (const Size& extent : shape) {
    if (extent == 0) continue;
    const Size::Term& term = extent.terms().front();
    names += term.factors.size();
    if (names > kMaxShapeNames)
      node.fail(fmt::format("the shape is above the limit of {} named factors", kMaxShapeNames));
    if (__builtin_mul_overflow(count, term.coefficient, &count) || count > kMaxElements) {
      node.fail(
          fmt::format("the shape {} is above the limit of 2^48 elements in an array", to_string(shape)));
    }
  }
}

}  // namespace heddle::spec
