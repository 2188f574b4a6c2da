// nlohmann/json does the parsing, but it knows neither trailing commas nor where a value was. So a scan comes
// first, which blanks what strict JSON forbids and notes where each key and value starts. The parser's events
// then arrive in the same order as those notes.
#include "generator/spec/document.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "generator/spec/encoding.hpp"
#include "generator/spec/limits.hpp"
#include "generator/spec/text.hpp"
#include "heddle/error.hpp"

namespace heddle::spec {
namespace {

using Json = nlohmann::json;
using Type = Node::Type;

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";  // Comes with text pasted from a web page.

bool in_bare_word(char c) { return continues_identifier(c) || c == '.' || c == '+' || c == '-'; }

/// The number, `true`, or other unquoted word that `text` starts with.
std::string_view bare_word(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, in_bare_word) - text.begin());
}

/// The length of the comment or space that `text` starts with; npos if a comment never ends.
size_t blank_length(std::string_view text) {
  if (text.starts_with("//") || text[0] == '#') return std::min(text.find_first_of("\r\n"), text.size());
  if (text.starts_with("/*")) {
    const size_t end = text.find("*/", 2);
    return end == std::string_view::npos ? end : end + 2;
  }
  if (text.starts_with(kNoBreakSpace)) return kNoBreakSpace.size();
  return is_space(text[0]) ? 1 : 0;
}

/// The length of the string that `text` starts with; npos if it does not end on its line.
size_t string_length(std::string_view text) {
  for (size_t i = 1; i < text.size() && text[i] != '\n' && text[i] != '\r'; i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == '"') return i + 1;
  }
  return std::string_view::npos;
}

/// Why `text` cannot start a token, for the usual slips; nothing if it may.
std::string slip_at(std::string_view text) {
  const std::string_view word = bare_word(text);
  if (text[0] == '\'' || text.starts_with("\xE2\x80")) {
    return fmt::format("unexpected {}; JSON strings take plain double quotes", quote(character_at(text, 0)));
  }
  if (word.empty()) return "unexpected " + quote(character_at(text, 0));
  if (word == "True" || word == "False" || word == "None") {
    return fmt::format("JSON spells {} as {}", word, word == "None" ? "null" : lower_case(word));
  }
  const bool numeric = !starts_identifier(word[0]) && word != "-Infinity";
  if (numeric || word == "true" || word == "false" || word == "null") return "";
  return fmt::format("a word needs double quotes around it: {}", quote(word));
}

/// The cause in one of nlohmann's messages, without its own idea of the place or its copy of the input.
std::string cause_in(std::string message) {
  if (message.find("number overflow") < message.find('\'')) return "the number is too large";
  if (const size_t dash = message.find(" - "); dash != std::string::npos) message.erase(0, dash + 3);
  message.resize(std::min(message.find("; last read"), message.size()));
  for (const std::string_view closer : {"; expected '}'", "; expected ']'"}) {
    if (message.ends_with(closer)) message.insert(message.size() - 3, "',' or ");
  }
  return message;
}

}  // namespace

class Document::Builder {
 public:
  explicit Builder(Document& document) : document_(document), entries_(document.entries_) {}

  void build() {
    const std::string strict = scan();
    if (entries_.empty()) fail_at(0, "the spec is empty");
    Json::sax_parse(strict, this);
  }

  // The parser's events.
  bool null() { return add_word(Type::null); }
  bool boolean(bool /*value*/) { return add_word(Type::boolean); }
  bool number_integer(int64_t /*value*/) { return add_word(Type::number); }
  bool number_unsigned(uint64_t /*value*/) { return add_word(Type::number); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return add_word(Type::number); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool string(std::string& text) { return open(Type::string, text) && close(); }
  bool start_array(size_t /*size*/) { return open_container(Type::list); }
  bool start_object(size_t /*size*/) { return open_container(Type::object); }
  bool end_array() { return close_container(); }
  bool end_object() { return close_container(); }

  bool key(std::string& text) {
    open(Type::string, text);
    if (!keys_.back().insert(text).second) {
      Node(document_, current_).fail(fmt::format("duplicate key {}; keep only one", quote(text)));
    }
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& error) {
    // `position` is just past the offending token; its start is more useful, where the scan noted one.
    const size_t last = std::min(position - 1, document_.source_.size());
    const bool noted = next_ < entries_.size() && entries_[next_].offset <= last;
    fail_at(noted ? entries_[next_].offset : last, "invalid JSON: " + cause_in(error.what()));
  }

 private:
  [[noreturn]] void fail_at(size_t offset, std::string_view cause) const {
    throw Error(ErrorKind::invalid_spec, fmt::format("{}: {}", document_.position(offset), cause));
  }

  /// Makes an entry for each key and value. Returns the text with comments and trailing commas blanked.
  std::string scan() {
    const std::string_view source = document_.source_;
    std::string strict(source.size(), ' ');
    char previous = '[';
    size_t trailing_comma = 0;  // Where the last token is, if it is a comma after a value.
    for (size_t offset = 0, length = 0; offset < source.size(); offset += length) {
      length = blank_length(source.substr(offset));
      if (length == std::string_view::npos) fail_at(offset, "invalid JSON: this comment is never closed");
      if (length > 0) continue;
      length = scan_token(offset);
      source.copy(&strict[offset], length, offset);
      const char token = source[offset];
      if (trailing_comma != 0 && (token == ']' || token == '}')) strict[trailing_comma] = ' ';
      trailing_comma = token == ',' && previous != '[' && previous != '{' ? offset : 0;
      previous = token;
    }
    return strict;
  }

  /// Returns the token's length.
  size_t scan_token(size_t offset) {
    const std::string_view rest = std::string_view(document_.source_).substr(offset);
    if (std::string_view("]},:").find(rest[0]) != std::string_view::npos) return 1;
    entries_.push_back({.offset = static_cast<uint32_t>(offset)});
    if (rest[0] == '[' || rest[0] == '{') return 1;
    if (rest[0] == '"') {
      const size_t length = string_length(rest);
      if (length == std::string_view::npos)
        fail_at(offset, "invalid JSON: this string is not closed on its line");
      return length;
    }
    if (const std::string slip = slip_at(rest); !slip.empty()) fail_at(offset, "invalid JSON: " + slip);
    return bare_word(rest).size();
  }

  bool open(Type type, std::string_view text) {
    Entry& entry = entries_.at(next_);
    entry.type = type;
    entry.parent = current_;
    entry.text_offset = document_.texts_.size();
    entry.text_size = text.size();
    document_.texts_ += text;
    current_ = next_++;
    return true;
  }

  /// Ends the current value, and its key if it has one.
  bool close() {
    do {
      entries_[current_].end = next_;
      current_ = entries_[current_].parent;
    } while (current_ != 0 && entries_[current_].type == Type::string);
    return true;
  }

  bool add_word(Type type) {
    return open(type, bare_word(std::string_view(document_.source_).substr(entries_.at(next_).offset))) &&
           close();
  }

  bool open_container(Type type) {
    if (keys_.size() == kMaxNesting) {
      fail_at(entries_.at(next_).offset,
              fmt::format("JSON nesting is deeper than the limit of {}", kMaxNesting));
    }
    keys_.emplace_back();
    return open(type, "");
  }

  bool close_container() {
    keys_.pop_back();
    return close();
  }

  Document& document_;
  std::deque<Entry>& entries_;
  uint32_t next_ = 0;                        ///< The entry that the next event is about.
  uint32_t current_ = 0;                     ///< The innermost entry still open.
  std::vector<std::set<std::string>> keys_;  ///< Those seen so far in each open container.
};

Document::Document(std::string_view bytes) {
  if (bytes.size() > kMaxSpecBytes) {
    throw Error(ErrorKind::invalid_spec,
                fmt::format("the spec is larger than the size limit of {} MiB", kMaxSpecBytes >> 20));
  }
  source_ = to_utf8(bytes);
  Builder(*this).build();
}

std::string Document::position(size_t offset) const {
  int line = 1;
  int column = 1;
  for (size_t i = 0; i < offset; ++i) {
    if (source_[i] == '\n' || (source_[i] == '\r' && source_[i + 1] != '\n')) {
      ++line;
      column = 1;
    } else if (!is_utf8_continuation(source_[i])) {
      ++column;
    }
  }
  return fmt::format("line {}, column {}", line, column);
}

bool Node::is(Type type) const { return document_->entries_[index_].type == type; }

std::string_view Node::text() const {
  const Document::Entry& entry = document_->entries_[index_];
  return std::string_view(document_->texts_).substr(entry.text_offset, entry.text_size);
}

std::vector<Node> Node::children() const {
  const auto& entries = document_->entries_;
  std::vector<Node> nodes;
  for (uint32_t i = index_ + 1; i < entries[index_].end; i = entries[i].end)
    nodes.emplace_back(*document_, i);
  return nodes;
}

std::string Node::path() const {
  if (index_ == 0) return "";
  const auto& entries = document_->entries_;
  const Node parent(*document_, entries[index_].parent);
  std::string path = parent.path();
  if (parent.is(Type::list)) {
    int position = 0;
    for (uint32_t i = parent.index_ + 1; i != index_; i = entries[i].end) ++position;
    path += fmt::format("[{}]", position);
  } else if (parent.is(Type::object)) {
    const std::string quoted = quote(text());
    const bool plain = is_identifier(text()) && quoted.size() == text().size() + 2;
    path += fmt::format("{}{}", path.empty() ? "" : ".", plain ? text() : quoted);
  }
  return path;
}

std::string Node::place() const {
  const std::string position = document_->position(document_->entries_[index_].offset);
  return index_ == 0 ? position : fmt::format("{} ({})", path(), position);
}

void Node::fail(std::string_view cause) const {
  throw Error(ErrorKind::invalid_spec, fmt::format("{}: {}", place(), cause));
}

void Node::fail_expecting(std::string_view what) const {
  std::string found = is(Type::list) ? "a list" : is(Type::object) ? "an object" : quote(text());
  if (!is(Type::string) && found[0] == '"') found = found.substr(1, found.size() - 2);
  fail(fmt::format("expected {}, found {}", what, found));
}

}  // namespace heddle::spec
