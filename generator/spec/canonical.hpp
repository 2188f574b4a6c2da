// Writes a spec's canonical JSON. Each reader records what it understood as it goes, in a fixed order and
// spelling. Every string recorded has been validated as plain ASCII, so none needs escaping.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generator/support/dtype.hpp"
#include "generator/support/size.hpp"

namespace heddle::spec {

class Canonical {
 public:
  template <class Value>
  void add(std::string_view key, const Value& value) {
    if (!members_.empty()) members_ += ',';
    members_.append(json(key)).append(":").append(json(value));
  }

  [[nodiscard]] bool empty() const { return members_.empty(); }
  [[nodiscard]] std::string text() const { return '{' + members_ + '}'; }

 private:
  static std::string json(bool value) { return value ? "true" : "false"; }
  static std::string json(int value) { return std::to_string(value); }
  static std::string json(int64_t value) { return std::to_string(value); }
  static std::string json(std::string_view text) { return '"' + std::string(text) + '"'; }
  static std::string json(const char* text) { return json(std::string_view(text)); }
  static std::string json(DType dtype) { return json(name_of(dtype)); }
  static std::string json(const Canonical& object) { return object.text(); }
  static std::string json(const Size& size) {
    return size.is_constant() ? size.to_string() : json(size.spelling());
  }

  template <class Value>
  static std::string json(const std::vector<Value>& values) {
    std::string list = "[";
    for (const Value& value : values) list.append(list.size() > 1 ? "," : "").append(json(value));
    return list + ']';
  }

  std::string members_;
};

}  // namespace heddle::spec
