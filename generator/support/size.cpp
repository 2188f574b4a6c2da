#include "generator/support/size.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "generator/support/check.hpp"

namespace heddle {
namespace {

constexpr std::array kFunctionNames{"", "", "floor_div", "floor_mod", "min", "max", "multiplier", "shift"};

[[noreturn]] void overflow() { refuse("a size overflows 64 bits"); }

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
      if (!a.is_bounded()) return {a.least >= 0 && b.least >= 0 ? 0 : -Range::kLimit, Range::kLimit};
      if (b.least < 1) return a * Range{b.least < 0 ? -1 : 0, 1};
      return {std::min(floor_div(a.least, b.least), floor_div(a.least, b.most)),
              std::max(floor_div(a.most, b.least), floor_div(a.most, b.most))};
    case Size::Function::floor_mod: return {std::min<int64_t>(b.least, 0), std::max<int64_t>(b.most - 1, 0)};
    case Size::Function::min: return {std::min(a.least, b.least), std::min(a.most, b.most)};
    case Size::Function::max: return {std::max(a.least, b.least), std::max(a.most, b.most)};
    default: return {};
  }
}

double typical_of(const Size::Factor& factor) {
  const auto argument = [&](int k) { return factor.arguments[k].typical(); };
  switch (factor.function) {
    case Size::Function::floor_div: return std::max(argument(0) / std::max(argument(1), 1.0), 2.0);
    case Size::Function::min: return std::min(argument(0), argument(1));
    case Size::Function::max: return std::max(argument(0), argument(1));
    default: return static_cast<double>(factor.guess);
  }
}

/// The first among those of the highest degree. A product's is the product of its operands'.
const Size::Term& leading_term(const Size& size) {
  return *std::ranges::max_element(size.terms(), {},
                                   [](const Size::Term& term) { return term.factors.size(); });
}

std::optional<Size::Term> divide_term(const Size::Term& term, const Size::Term& by) {
  if (apply(Size::Function::floor_mod, term.coefficient, by.coefficient) != 0 ||
      !std::ranges::includes(term.factors, by.factors, precedes))
    return std::nullopt;
  Size::Term rest{apply(Size::Function::floor_div, term.coefficient, by.coefficient), {}};
  std::ranges::set_difference(term.factors, by.factors, std::back_inserter(rest.factors), precedes);
  return rest;
}

std::optional<Size> long_division(Size rest, const Size& divisor) {
  constexpr int kMostSteps = 1024;
  Size quotient;
  for (int step = 0; step < kMostSteps && rest != 0; ++step) {
    const std::optional<Size::Term> next = divide_term(leading_term(rest), leading_term(divisor));
    if (!next) break;
    quotient = quotient + Size(*next);
    rest = rest - Size(*next) * divisor;
  }
  return rest == 0 ? std::optional(quotient) : std::nullopt;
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
      const auto multiplier = static_cast<uint64_t>((excess << std::clamp<int64_t>(b, 0, 64)) / a) + 1;
      return b == 32 ? static_cast<int32_t>(multiplier) : static_cast<int64_t>(multiplier);
    }
    case Size::Function::name:
    case Size::Function::abbreviation: break;
  }
  throw Error(ErrorKind::internal, "a name is not a function");
}

Size::Size(int64_t constant) { add({constant, {}}); }

Size::Size(Term term) { add(std::move(term)); }

Size Size::named(std::string name, Range range) {
  return Size(Term{1, {{Function::name, std::move(name), {}, range}}});
}

Size Size::abbreviation(std::string name, Size formula, Range range) {
  if (formula.is_constant()) return formula;
  const int64_t guess = std::llround(std::clamp<double>(formula.typical(), static_cast<double>(range.least),
                                                        static_cast<double>(range.most)));
  std::set<std::string> names = formula.names();
  auto meaning = std::make_shared<const Meaning>(Meaning{std::move(formula), std::move(names)});
  return Size(Term{1, {{Function::abbreviation, std::move(name), {}, range, guess, std::move(meaning)}}});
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
  } else if (function == Function::min || function == Function::max) {
    if (a == b) return a;
    if (std::pair(a.is_constant(), a.to_string()) > std::pair(b.is_constant(), b.to_string()))
      return call(function, b, a);
    if (const int64_t common = std::gcd(a.content(), b.content()); common > 1)
      return call(function, *a.divided_exactly(common), *b.divided_exactly(common)) * common;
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

bool Size::is_monomial() const {
  const auto is_name = [](const Factor& factor) { return factor.function == Function::name; };
  return is_constant() ||
         (terms_.size() == 1 && terms_[0].coefficient > 0 && std::ranges::all_of(terms_[0].factors, is_name));
}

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
  double sum = 0;
  double positive = 0;
  for (const Term& term : terms_) {
    auto product = static_cast<double>(term.coefficient);
    for (const Factor& factor : term.factors) product *= typical_of(factor);
    sum += product;
    positive += std::max(product, 0.0);
  }
  // A difference such as `stop - start` or `400 - n` is neither 0 nor negative.
  return positive > 0 ? std::max({sum, positive / 2, 1.0}) : sum;
}

Size Size::guessing(const SizeValues& guesses) const {
  Size same = *this;
  for (Term& term : same.terms_) {
    for (Factor& factor : term.factors) {
      if (const auto found = guesses.find(factor.text); found != guesses.end()) factor.guess = found->second;
      for (Size& argument : factor.arguments) argument = argument.guessing(guesses);
    }
  }
  return same;
}

std::set<std::string> Size::names() const {
  std::set<std::string> found;
  for (const Term& term : terms_) {
    for (const Factor& factor : term.factors) {
      if (factor.function == Function::name) found.insert(factor.text);
      if (factor.meaning) found.insert(factor.meaning->names.begin(), factor.meaning->names.end());
      for (const Size& argument : factor.arguments) found.merge(argument.names());
    }
  }
  return found;
}

int64_t Size::evaluate(const SizeValues& values) const {
  Memo memo;
  return evaluate(values, memo);
}

int64_t Size::evaluate(const SizeValues& values, Memo& memo) const {
  const auto value_of = [&](const Factor& factor) {
    if (const Meaning* meaning = factor.meaning.get()) {
      const auto known = std::ranges::find(memo, meaning, &Memo::value_type::first);
      if (known != memo.end()) return known->second;
      const int64_t value = meaning->formula.evaluate(values, memo);
      return memo.emplace_back(meaning, value).second;
    }
    if (factor.function != Function::name) {
      return apply(factor.function, factor.arguments[0].evaluate(values, memo),
                   factor.arguments[1].evaluate(values, memo));
    }
    const auto found = values.find(factor.text);
    if (found == values.end()) refuse("size '" + factor.text + "' has no value");
    return found->second;
  };
  int64_t sum = 0;
  for (const Term& term : terms_) {
    int64_t product = term.coefficient;
    bool overflows = false;
    for (const Factor& factor : term.factors)
      overflows |= __builtin_mul_overflow(product, value_of(factor), &product);
    if (overflows || __builtin_add_overflow(sum, product, &sum))
      refuse("the size " + spelling() + " overflows 64 bits" + given(values));
  }
  return sum;
}

Size Size::substitute(const std::function<Size(const std::string&)>& replacement) const {
  Size sum;
  for (const Term& term : terms_) {
    Size product = term.coefficient;
    for (const Factor& factor : term.factors) {
      ensure(!factor.meaning, "sizes are abbreviated only once they are final");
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
  if (divisor.terms_.size() > 1) return long_division(*this, divisor);
  if (divisor.terms_.empty()) return std::nullopt;
  Size quotient;
  for (const Term& term : terms_) {
    std::optional<Term> rest = divide_term(term, divisor.terms_.front());
    if (!rest) return std::nullopt;
    quotient.add(std::move(*rest));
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

std::vector<int> moving_axis(size_t rank, int from, int to) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return axes;
}

bool is_much_smaller(const Shape& small, const Shape& large) {
  constexpr double kFactor = 16;
  return kFactor * element_count(small).typical() <= element_count(large).typical();
}

std::vector<Size> dense_strides(const Shape& shape) {
  std::vector<Size> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

bool solve(const Size& size, int64_t value, SizeValues& known) {
  const auto is_known = [&](const std::string& name) { return known.contains(name); };
  const std::string* unknown = nullptr;
  int64_t slope = 0;
  for (const Size::Term& term : size.terms()) {
    int64_t product = term.coefficient;
    int degree = 0;
    for (const Size::Factor& factor : term.factors) {
      if (factor.function != Size::Function::name) {
        const Size call(Size::Term{1, {factor}});
        if (!std::ranges::all_of(call.names(), is_known)) return false;
        product = checked_product(product, call.evaluate(known));
      } else if (is_known(factor.text)) {
        product = checked_product(product, known.at(factor.text));
      } else {
        if (++degree > 1 || (unknown != nullptr && *unknown != factor.text)) return false;
        unknown = &factor.text;
      }
    }
    if (degree == 1) slope = checked_sum(slope, product);
    if (degree == 0) value = checked_sum(value, checked_product(product, -1));
  }
  if (slope == 0) return false;
  known[*unknown] = apply(Size::Function::floor_div, value, slope);
  return true;
}

}  // namespace heddle
