// A JSON document whose values know their path, line and column, so that any of them can be blamed.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::spec {

class Document;

/// One value of a document, which must outlive it.
class Node {
 public:
  enum class Type : std::uint8_t { null, boolean, number, string, list, object };

  Node(const Document& document, std::uint32_t index) : document_(&document), index_(index) {}

  [[nodiscard]] bool is(Type type) const;
  /// A string's contents; any other scalar as it was written.
  [[nodiscard]] std::string_view text() const;
  /// The elements of a list, or the keys of an object.
  [[nodiscard]] std::vector<Node> children() const;
  /// The value that belongs to this key.
  [[nodiscard]] Node value() const { return {*document_, index_ + 1}; }

  /// As in `ops[1].axes (line 4, column 27)`.
  [[nodiscard]] std::string place() const;
  /// Throws `invalid_spec`, with the place and `cause`.
  [[noreturn]] void fail(std::string_view cause) const;
  /// Fails with "expected `what`, found ...".
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  [[nodiscard]] std::string path() const;

  const Document* document_;
  std::uint32_t index_;
};

class Document {
 public:
  /// Takes comments, trailing commas and UTF-16 too. Refuses duplicate keys and what is beyond the limits.
  explicit Document(std::string_view bytes);

  [[nodiscard]] Node root() const { return {*this, 0}; }

 private:
  friend class Node;
  class Builder;

  /// A key or a value. They are stored flat, in the order of the text, so that even 4 MiB of `0,0,0` stay
  /// small.
  struct Entry {
    Node::Type type = Node::Type::null;
    std::uint32_t offset = 0;  ///< In `source_`.
    std::uint32_t parent = 0;  ///< A member's value is the only child of its key.
    std::uint32_t end = 0;     ///< One past the last entry inside this one.
    std::uint32_t text_offset = 0;
    std::uint32_t text_size = 0;
  };

  [[nodiscard]] std::string position(std::size_t offset) const;

  std::string source_;
  std::string texts_;
  std::deque<Entry> entries_;
};

}  // namespace heddle::spec
