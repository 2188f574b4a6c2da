// Reading typed values out of a document, in all the spellings that can mean only one thing.
#pragma once

#include <limits>
#include <optional>
#include <utility>

#include "generator/spec/document.hpp"
#include "generator/spec/text.hpp"
#include "generator/support/dtype.hpp"
#include "generator/support/integer.hpp"

namespace heddle::spec {

/// The keys of an object, each with its `value()`.
std::vector<Node> read_keys(const Node& object);
/// The same for an object that may be absent, sorted because the order of its members means nothing.
std::vector<Node> sorted_keys(const std::optional<Node>& object);
/// The value of one key, before it is known which others the object may have.
std::optional<Node> peek(const Node& object, std::string_view key);

/// The members of an object with a fixed set of keys. A member that is null counts as absent.
class Fields {
 public:
  /// Refuses any key that is neither one of `keys` nor a synonym of one.
  Fields(const Node& object, const Words& keys);

  [[nodiscard]] const Node& node() const { return object_; }
  [[nodiscard]] std::optional<Node> find(std::string_view key) const;
  /// Refuses the object if the key is absent.
  [[nodiscard]] Node at(std::string_view key) const;

 private:
  Node object_;
  std::vector<std::pair<std::string_view, Node>> members_;
};

struct Bounds {
  int64_t least = -std::numeric_limits<int64_t>::max();
  int64_t most = std::numeric_limits<int64_t>::max();
};

bool read_boolean(const Node& node);
std::string_view read_string(const Node& node);
std::string_view read_identifier(const Node& node);
/// The elements of a list. A lone number or string is a list of one.
std::vector<Node> read_list(const Node& node);

/// The exact value of `1024`, `1024.0`, `1e3` or `"1024"`; nothing if it is no whole number. Magnitudes
/// beyond 2^64 are clamped, to a value that is still beyond.
std::optional<__int128_t> whole_number(const Node& node);
int64_t read_integer(const Node& node, Bounds bounds = {});
/// Takes "inf", "-inf" and "nan" too.
double read_real(const Node& node);

/// The index of the choice that `node` names, in any letter case. `what` names the set in a refusal.
int read_choice(const Node& node, std::string_view what, const Words& choices);
DType read_dtype(const Node& node);
/// Refuses any type but those `allowed`.
DType read_dtype(const Node& node, std::initializer_list<DType> allowed);

}  // namespace heddle::spec
