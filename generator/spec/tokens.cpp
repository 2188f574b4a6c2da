#include "generator/spec/tokens.hpp"

#include <fmt/core.h>

#include "generator/spec/fields.hpp"

namespace heddle::spec {
namespace {

constexpr std::string_view kLongSymbols[] = {
    "...", "->", "**", "//", "<=", ">=", "==", "!=", "<<", ">>", "&&", "||"};

/// Letters are swallowed too, so that `2x` is one bad number.
size_t number_length(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  size_t length = 1;
  for (; length < text.size() && !text.substr(length).starts_with("..."); ++length) {
    const char c = text[length];
    const bool in_exponent = !hexadecimal && (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (!continues_identifier(c) && c != '.' && !(in_exponent && (c == '+' || c == '-'))) break;
  }
  return length;
}

Token token_at(std::string_view text, size_t offset) {
  while (offset < text.size() && is_space(text[offset])) ++offset;
  const std::string_view rest = text.substr(offset);
  if (rest.empty()) return {Token::Kind::end, rest, offset};
  if (starts_identifier(rest[0])) {
    size_t length = 1;
    while (length < rest.size() && continues_identifier(rest[length])) ++length;
    return {Token::Kind::name, rest.substr(0, length), offset};
  }
  if (is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) {
    return {Token::Kind::number, rest.substr(0, number_length(rest)), offset};
  }
  for (const std::string_view symbol : kLongSymbols) {
    if (rest.starts_with(symbol)) return {Token::Kind::symbol, symbol, offset};
  }
  return {Token::Kind::symbol, character_at(rest, 0), offset};
}

}  // namespace

std::string Token::describe() const { return kind == Kind::end ? "the end" : quote(text); }

Tokens::Tokens(const Node& source) : source_(source), next_(token_at(read_string(source), 0)) {}

Token Tokens::take() {
  return std::exchange(next_, token_at(source_.text(), next_.offset + next_.text.size()));
}

bool Tokens::accept(std::string_view symbol) {
  if (next_.text != symbol) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view symbol) {
  if (!accept(symbol)) fail(next_, fmt::format("expected {}, found {}", quote(symbol), next_.describe()));
}

void Tokens::fail(const Token& token, std::string_view cause) const {
  source_.fail(
      fmt::format("at character {}, {}{}", token.offset + 1, cause, excerpt(source_.text(), token.offset)));
}

}  // namespace heddle::spec
