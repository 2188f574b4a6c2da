#include "generator/spec/size_parser.hpp"

#include <fmt/core.h>

#include <charconv>

#include "generator/spec/limits.hpp"
#include "generator/spec/sizes.hpp"
#include "heddle/error.hpp"

namespace heddle::spec {
namespace {

class SizeParser {
 public:
  SizeParser(const Node& source, const std::function<Size(std::string_view)>& size_named)
      : tokens_(source), size_named_(size_named) {}

  Size parse() {
    if (tokens_.source().text().size() > kMaxExpressionLength)
      tokens_.source().fail(fmt::format("a size is above the limit of {} characters", kMaxExpressionLength));
    Size size = sum(0);
    if (const Token rest = tokens_.peek(); rest.kind != Token::Kind::end)
      tokens_.fail(rest,
                   fmt::format("a size takes the operators + - * and //, but found {}", rest.describe()));
    return size;
  }

 private:
  Size sum(int depth) {
    Size size = product(depth);
    while (tokens_.peek().text == "+" || tokens_.peek().text == "-") {
      const Token symbol = tokens_.take();
      size = combine(symbol, size, product(depth));
    }
    return size;
  }

  Size product(int depth) {
    Size size = factor(depth);
    while (tokens_.peek().text == "*" || tokens_.peek().text == "//") {
      const Token symbol = tokens_.take();
      size = combine(symbol, size, factor(depth));
    }
    return size;
  }

  Size factor(int depth) {
    const Token token = tokens_.take();
    if (depth > kMaxNesting)
      tokens_.fail(token, fmt::format("the size is nested above the limit of {} levels", kMaxNesting));
    if (token.text == "+" || token.text == "-") return combine(token, 0, factor(depth + 1));
    if (token.kind == Token::Kind::number) return integer(token);
    if (token.kind == Token::Kind::name)
      return tokens_.accept("(") ? call(token, depth + 1) : size_named_(token.text);
    if (token.text != "(")
      tokens_.fail(token, fmt::format("expected an integer or a name, found {}", token.describe()));
    Size size = sum(depth + 1);
    tokens_.expect(")");
    return size;
  }

  Size call(const Token& function, int depth) {
    if (function.text != "min" && function.text != "max")
      tokens_.fail(function, fmt::format("a size takes only min and max, and not {}", function.describe()));
    const Size first = sum(depth);
    tokens_.expect(",");
    const Size second = sum(depth);
    tokens_.expect(")");
    return combine(function, first, second);
  }

  [[nodiscard]] int64_t integer(const Token& token) const {
    int64_t value = 0;
    const char* const last = token.text.data() + token.text.size();
    if (const auto [end, error] = std::from_chars(token.text.data(), last, value);
        end != last || error != std::errc())
      tokens_.fail(token,
                   fmt::format("expected an integer of 64 bits or a name, found {}", token.describe()));
    return value;
  }

  [[nodiscard]] Size combine(const Token& symbol, const Size& a, const Size& b) const {
    if (symbol.text == "//" && b == 0) tokens_.fail(symbol, "the size divides by 0");
    Size result;
    try {
      result = symbol.text == "+"     ? a + b
               : symbol.text == "-"   ? a - b
               : symbol.text == "*"   ? a * b
               : symbol.text == "//"  ? normal_quotient(a, b)
               : symbol.text == "min" ? min(a, b)
                                      : max(a, b);
    } catch (const Error& overflow) {
      tokens_.fail(symbol, overflow.what());
    }
    // Ops go on to add sizes to each other.
    for (const Size::Term& term : result.terms()) {
      if (term.coefficient < -kMaxReach || term.coefficient > kMaxReach)
        tokens_.fail(symbol, "the size overflows the limit of 2^58");
    }
    check_intricacy(tokens_.source(), result);
    return result;
  }

  Tokens tokens_;
  const std::function<Size(std::string_view)>& size_named_;
};

}  // namespace

Size parse_size(const Node& source, const std::function<Size(std::string_view)>& size_named) {
  return SizeParser(source, size_named).parse();
}

}  // namespace heddle::spec
