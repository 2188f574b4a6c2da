// Helpers for reading what people type, and for quoting it back to them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::spec {

using Words = std::vector<std::string_view>;

// These ignore the locale, which the standard ones do not.
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool starts_identifier(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
constexpr bool continues_identifier(char c) { return starts_identifier(c) || is_digit(c); }
constexpr bool is_utf8_continuation(char c) { return (c & 0xC0) == 0x80; }

bool is_identifier(std::string_view text);
/// Whether `text` is `letter` followed by digits, as `i0` and `n12` are.
bool is_numbered(std::string_view text, char letter);
/// Whether `word` is among `words`, which spaces separate.
bool has_word(std::string_view words, std::string_view word);
std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
/// The whole UTF-8 sequence that starts at `offset`.
std::string_view character_at(std::string_view text, std::size_t offset);

/// In double quotes, cut short if long, and with anything but printable text escaped.
std::string quote(std::string_view text);
/// Two more lines for a message: the part of `text` around `offset`, and a caret under that place.
std::string excerpt(std::string_view text, std::size_t offset);
/// As in `a, b or c`.
std::string listed(std::span<const std::string_view> words, std::string_view conjunction = "or");
/// The choice that `word` is likeliest to be a slip for; empty if none is close.
std::string_view nearest(std::string_view word, std::span<const std::string_view> choices);
/// Advice for a `word` that is none of `choices`: the nearest if it is close, or else all of them. Any
/// `spellings` are the choices with their synonyms, which may be suggested but are not listed.
std::string suggestion(std::string_view word, std::span<const std::string_view> choices,
                       std::span<const std::string_view> spellings = {});

/// As in `1 kernel` and `3 kernels`.
std::string counted(std::int64_t count, const std::string& noun);

}  // namespace heddle::spec
