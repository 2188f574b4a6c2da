#include "generator/spec/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace heddle::spec {
namespace {

constexpr size_t kLongestQuote = 64;
constexpr size_t kLongestList = 40;

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, old);
    std::swap(old, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

/// Whether `character` is well-formed UTF-8 (RFC 3629) and no control code.
bool is_printable(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return lead >= ' ' && lead <= '~';
  const auto second = static_cast<unsigned char>(character[1]);
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  const int least = lead == 0xC2 || lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  return lead >= 0xC2 && lead <= 0xF4 && character.size() == length && second >= least && second <= most;
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, continues_identifier);
}

bool is_numbered(std::string_view text, char letter) {
  return text.size() > 1 && text[0] == letter && std::ranges::all_of(text.substr(1), is_digit);
}

bool has_word(std::string_view words, std::string_view word) {
  return is_identifier(word) &&
         fmt::format(" {} ", words).find(fmt::format(" {} ", word)) != std::string::npos;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::string_view character_at(std::string_view text, size_t offset) {
  const std::string_view rest = text.substr(offset, 4);
  size_t length = 1;
  while (length < rest.size() && (rest[0] & 0x80) != 0 && is_utf8_continuation(rest[length])) ++length;
  return rest.substr(0, length);
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  size_t offset = 0;
  while (offset < std::min(text.size(), kLongestQuote)) {
    const std::string_view character = character_at(text, offset);
    offset += character.size();
    if (is_printable(character)) {
      quoted += character;
    } else {
      for (const char byte : character) quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return quoted + (offset < text.size() ? "...\"" : "\"");
}

std::string excerpt(std::string_view text, size_t offset) {
  const size_t first = offset - std::min(offset, kLongestQuote);
  std::string line;
  size_t column = 0;
  for (size_t i = first; i < std::min(text.size(), offset + kLongestQuote / 2);) {
    const std::string_view character = character_at(text, i);
    line += is_printable(character) ? character : is_space(text[i]) ? " " : "?";
    column += i < offset ? 1 : 0;
    i += character.size();
  }
  return fmt::format("\n  {}\n  {}^", line, std::string(column, ' '));
}

std::string listed(std::span<const std::string_view> words, std::string_view conjunction) {
  std::string text;
  for (size_t i = 0; i < std::min(words.size(), kLongestList); ++i) {
    if (i > 0) text += i + 1 < words.size() ? ", " : fmt::format(" {} ", conjunction);
    text += words[i];
  }
  return words.size() > kLongestList ? text + ", ..." : text;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> choices) {
  const std::string lower = lower_case(word.substr(0, kLongestQuote));
  std::string_view found;
  size_t best = 2 + lower.size() / 4;  // One slip in four letters is still close.
  for (const std::string_view choice : choices) {
    const size_t distance = edit_distance(lower, lower_case(choice.substr(0, kLongestQuote)));
    if (distance < best && distance < std::max(lower.size(), choice.size())) {
      best = distance;
      found = choice;
    }
  }
  return found;
}

std::string suggestion(std::string_view word, std::span<const std::string_view> choices,
                       std::span<const std::string_view> spellings) {
  const std::string_view meant = nearest(word, spellings.empty() ? choices : spellings);
  if (!meant.empty()) return fmt::format("did you mean {}?", quote(meant));
  return choices.empty() ? "none is expected here" : "expected " + listed(choices);
}

std::string counted(std::int64_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace heddle::spec
