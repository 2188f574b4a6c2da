// Splits the small languages inside a spec, which are expressions, patterns and sizes, into tokens.
#pragma once

#include <string>
#include <string_view>

#include "generator/spec/document.hpp"

namespace heddle::spec {

struct Token {
  enum class Kind { name, number, symbol, end };

  Kind kind = Kind::end;
  std::string_view text;
  std::size_t offset = 0;

  /// For messages.
  [[nodiscard]] std::string describe() const;
};

class Tokens {
 public:
  /// `source` must be a string. Any character that fits no other token is a symbol, for the parser to refuse.
  explicit Tokens(const Node& source);

  [[nodiscard]] const Token& peek() const { return next_; }
  Token take();
  /// Takes the next token if it is `symbol`.
  bool accept(std::string_view symbol);
  void expect(std::string_view symbol);

  [[nodiscard]] const Node& source() const { return source_; }
  /// Refuses the spec, pointing at `token`.
  [[noreturn]] void fail(const Token& token, std::string_view cause) const;

 private:
  Node source_;
  Token next_;
};

}  // namespace heddle::spec
