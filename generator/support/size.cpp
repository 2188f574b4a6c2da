#include "generator/support/size.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "generator/support/check.hpp"

namespace heddle {
namespace {

constexpr std::array kFunctionNames{"", "floor_div", "floor_mod", "min", "max", "multiplier", "shift"};

[[noreturn]] void overflow() { throw Error(ErrorKind::invalid_argument, "a size overflows 64 bits"); }

int64_t checked_sum(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) overflow();
  return sum;
}

int64_t checked_product(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) overflow();
  return product;
}

bool precedes(const Size::Factor& a, const Size::Factor& b) { return a.text < b.text; }

bool same_factors(const Size::Term& a, const Size::Term& b) {
  return std::ranges::equal(a.factors, b.factors, {}, &Size::Factor::text, &Size::Factor::text);
}

Range range_of(Size::Function function, Range a, Range b) {
  switch (function) {
    case Size::Function::floor_div:
      if (b.least < 1 || !a.is_bounded())
        return {a.least >= 0 && b.least >= 0 ? 0 : -Range::kLimit, Range::kLimit};
      return {std::min(floor_div(a.least, b.least), floor_div(a.least, b.most)),
              std::max(floor_div(a.most, b.least), floor_div(a.most, b.most))};
    case Size::Function::floor_mod:
      return b.least >= 0 ? Range{0, std::max<int64_t>(b.most - 1, 0)} : Range{};
    case Size::Function::min: return {std::min(a.least, b.least), std::min(a.most, b.most)};
    case Size::Function::max: return {std::max(a.least, b.least), std::max(a.most, b.most)};
    default: return {};
  }
}

}  // namespace

int64_t apply(Size::Function function, int64_t a, int64_t b) {
  const auto shift = [a] { return a > 1 ? std::bit_width(static_cast<uint64_t>(a - 1)) : 0; };
  switch (function) {
    case Size::Function::floor_div:
      if (b == -1) return checked_product(a, -1);
      return b == 0 ? 0 : floor_div(a, b);
    case Size::Function::floor_mod: return b == 0 || b == -1 ? 0 : floor_mod(a, b);
    case Size::Function::min: return std::min(a, b);
    case Size::Function::max: return std::max(a, b);
    case Size::Function::divider_shift: return static_cast<int64_t>(shift());
    case Size::Function::divider_multiplier: {
      if (a <= 0) return 0;
      const __uint128_t excess = (uint64_t{1} << shift()) - static_cast<uint64_t>(a);
      const auto multiplier = static_cast<uint64_t>((excess << (b == 32 ? 32 : 64)) / a) + 1;
      return b == 32 ? static_cast<int32_t>(multiplier) : static_cast<int64_t>(multiplier);
    }
    case Size::Function::name: break;
  }
  throw Error(ErrorKind::internal, "a name is not a function");
}

Size::Size(int64_t constant) { add({constant, {}}); }

Size::Size(Term term) { add(std::move(term)); }

Size Size::named(std::string name, Range range) {
  return Size(Term{1, {{Function::name, std::move(name), {}, range}}});
}

Size Size::call(Function function, const Size& a, const Size& b) {
  if (a.is_constant() && b.is_constant()) return apply(function, a.constant(), b.constant());
  if (function == Function::floor_div || function == Function::floor_mod) {
    if (const auto quotient = a.divided_exactly(b)) return function == Function::floor_div ? *quotient : 0;
    // Keeping a common factor outside lets the generator see that the result is aligned.
    if (const int64_t common = std::gcd(a.content(), b.content()); common > 1) {
      const Size reduced = call(function, *a.divided_exactly(common), *b.divided_exactly(common));
      return function == Function::floor_div ? reduced : reduced * common;
    }
  } else if ((function == Function::min || function == Function::max) && a == b) {
    return a;
  }
  const std::string name = kFunctionNames.at(static_cast<size_t>(function));
  const std::string text = name + "(" + a.to_string() + ", " + b.to_string() + ")";
  return Size(Term{1, {{function, text, {a, b}, range_of(function, a.range(), b.range())}}});
}

void Size::add(Term term) {
  if (term.coefficient == 0) return;
  const auto place = std::ranges::find_if(terms_, [&](const Term& other) {
    return !std::ranges::lexicographical_compare(term.factors, other.factors, precedes);
  });
  if (place == terms_.end() || !same_factors(*place, term)) {
    terms_.insert(place, std::move(term));
    return;
  }
  place->coefficient = checked_sum(place->coefficient, term.coefficient);
  if (place->coefficient == 0) terms_.erase(place);
}

bool Size::is_constant() const { return terms_.empty() || terms_.front().factors.empty(); }

int64_t Size::constant() const {
  ensure(is_constant(), "a size is constant");
  return terms_.empty() ? 0 : terms_.front().coefficient;
}

Range Size::range() const {
  Range sum{0, 0};
  for (const Term& term : terms_) {
    Range product = Range{term.coefficient, term.coefficient} * Range{1, 1};
    for (const Factor& factor : term.factors) product = product * factor.range;
    sum = sum + product;
  }
  return sum;
}

int64_t Size::content() const {
  uint64_t common = 0;
  for (const Term& term : terms_) {
    const auto bits = static_cast<uint64_t>(term.coefficient);
    common = std::gcd(common, term.coefficient < 0 ? 0 - bits : bits);
  }
  return static_cast<int64_t>(common);
}

double Size::typical() const {
  constexpr double kTypicalLaunchSize = 1 << 16;
  double sum = 0;
  for (const Term& term : terms_) {
    auto product = static_cast<double>(term.coefficient);
    for (const Factor& factor : term.factors) {
      const bool is_quotient = factor.function == Function::floor_div;
      if (factor.function == Function::min || factor.function == Function::max) {
        const auto [least, most] =
            std::minmax({factor.arguments[0].typical(), factor.arguments[1].typical()});
        product *= factor.function == Function::min ? least : most;
        continue;
      }
      product *= is_quotient ? factor.arguments[0].typical() / std::max(factor.arguments[1].typical(), 1.0)
                             : kTypicalLaunchSize;
    }
    sum += product;
  }
  return sum;
}

std::set<std::string> Size::names() const {
  std::set<std::string> found;
  for (const Term& term : terms_) {
    for (const Factor& factor : term.factors) {
      if (factor.function == Function::name) found.insert(factor.text);
      for (const Size& argument : factor.arguments) found.merge(argument.names());
    }
  }
  return found;
}

std::string Size::to_string() const {
  std::string text;
  for (const Term& term : terms_) {
    const bool negative = term.coefficient < 0;
    if (!text.empty()) text += negative ? " - " : " + ";
    if (text.empty() && negative) text += "-";
    std::string product = std::to_string(term.coefficient).substr(negative ? 1 : 0);
    if (product == "1" && !term.factors.empty()) product.clear();
    for (const Factor& factor : term.factors) product += (product.empty() ? "" : " * ") + factor.text;
    text += product;
  }
  return text.empty() ? "0" : text;
}

int64_t Size::evaluate(const SizeValues& values) const {
  const auto value_of = [&](const Factor& factor) {
    if (factor.function != Function::name) {
      return apply(factor.function, factor.arguments[0].evaluate(values),
                   factor.arguments[1].evaluate(values));
    }
    const auto found = values.find(factor.text);
    if (found == values.end())
      throw Error(ErrorKind::invalid_argument, "size '" + factor.text + "' has no value");
    return found->second;
  };
  int64_t sum = 0;
  for (const Term& term : terms_) {
    int64_t product = term.coefficient;
    for (const Factor& factor : term.factors) product = checked_product(product, value_of(factor));
    sum = checked_sum(sum, product);
  }
  return sum;
}

Size Size::substitute(const std::function<Size(const std::string&)>& replacement) const {
  Size sum;
  for (const Term& term : terms_) {
    Size product = term.coefficient;
    for (const Factor& factor : term.factors) {
      product = product * (factor.function == Function::name
                               ? replacement(factor.text)
                               : call(factor.function, factor.arguments[0].substitute(replacement),
                                      factor.arguments[1].substitute(replacement)));
    }
    sum = sum + product;
  }
  return sum;
}

std::optional<Size> Size::divided_exactly(const Size& divisor) const {
  if (divisor.terms_.size() != 1) return std::nullopt;
  const Term& by = divisor.terms_.front();
  Size quotient;
  for (const Term& term : terms_) {
    if (apply(Function::floor_mod, term.coefficient, by.coefficient) != 0) return std::nullopt;
    if (!std::ranges::includes(term.factors, by.factors, precedes)) return std::nullopt;
    Term rest{apply(Function::floor_div, term.coefficient, by.coefficient), {}};
    std::ranges::set_difference(term.factors, by.factors, std::back_inserter(rest.factors), precedes);
    quotient.add(std::move(rest));
  }
  return quotient;
}

Size operator+(const Size& a, const Size& b) {
  Size sum = a;
  for (const Size::Term& term : b.terms_) sum.add(term);
  return sum;
}

Size operator*(const Size& a, const Size& b) {
  Size product;
  for (const Size::Term& left : a.terms_) {
    for (const Size::Term& right : b.terms_) {
      Size::Term term{checked_product(left.coefficient, right.coefficient), {}};
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors), precedes);
      product.add(std::move(term));
    }
  }
  return product;
}

bool operator==(const Size& a, const Size& b) {
  return std::ranges::equal(a.terms_, b.terms_, [](const Size::Term& x, const Size::Term& y) {
    return x.coefficient == y.coefficient && same_factors(x, y);
  });
}

Size element_count(const Shape& shape) {
  if (std::ranges::find(shape, Size(0)) != shape.end()) return 0;
  Size count = 1;
  for (const Size& extent : shape) count = count * extent;
  return count;
}

std::vector<Size> dense_strides(const Shape& shape) {
  std::vector<Size> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Size& extent : shape) text += (text.empty() ? "" : ", ") + extent.to_string();
  return "[" + text + "]";
}

}  // namespace heddle
