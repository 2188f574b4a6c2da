// Sizes as text.
#include "generator/support/size.hpp"

namespace heddle {
namespace {

/// `text_of` is told whether the factor stands alone, with no sign or other factor beside it.
template <class TextOf>
std::string sum_of_products(const std::vector<Size::Term>& terms, TextOf text_of) {
  std::string text;
  for (const Size::Term& term : terms) {
    const bool negative = term.coefficient < 0;
    const bool is_alone =
        term.factors.size() == 1 && (term.coefficient == 1 || (term.coefficient == -1 && !text.empty()));
    if (!text.empty()) text += negative ? " - " : " + ";
    if (text.empty() && negative) text += "-";
    std::string product = std::to_string(term.coefficient).substr(negative ? 1 : 0);
    if (product == "1" && !term.factors.empty()) product.clear();
    for (const Size::Factor& factor : term.factors)
      product += (product.empty() ? "" : " * ") + text_of(factor, is_alone);
    text += product;
  }
  return text.empty() ? "0" : text;
}

std::string as_operand(const Size& size) {
  const std::string text = size.spelling();
  return text.find_first_of(" -") == std::string::npos ? text : "(" + text + ")";
}

std::string spell_factor(const Size::Factor& factor, bool is_alone) {
  if (factor.arguments.empty()) return factor.text;
  const Size& a = factor.arguments[0];
  const Size& b = factor.arguments[1];
  if (factor.function != Size::Function::floor_div)
    return factor.text.substr(0, factor.text.find('(') + 1) + a.spelling() + ", " + b.spelling() + ")";
  const std::string quotient = as_operand(a) + " // " + as_operand(b);
  return is_alone ? quotient : "(" + quotient + ")";
}

}  // namespace

std::string Size::to_string() const {
  return sum_of_products(terms_, [](const Factor& factor, bool) { return factor.text; });
}

std::string Size::spelling() const { return sum_of_products(terms_, spell_factor); }

std::string Size::given(const SizeValues& values) const {
  std::string text;
  for (const std::string& name : names()) {
    if (const auto found = values.find(name); found != values.end())
      text += (text.empty() ? ", where " : " and ") + name + " is " + std::to_string(found->second);
  }
  return text;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Size& extent : shape) text += (text.empty() ? "" : ", ") + extent.spelling();
  return "[" + text + "]";
}

}  // namespace heddle
