// The ops of a spec that is being written. Any may be added, since those that no result needs are left out.
#pragma once

#include <nlohmann/json.hpp>

#include "generator/rewrite/formula.hpp"

namespace heddle::rewrite {

using Json = nlohmann::ordered_json;

Json json_of(const Size& size);
Json json_of(const Shape& shape);
/// A dense array.
Json json_of(const Shape& shape, DType dtype);
/// As a person would lay out a spec: a line for each op and each array. Specs may lie `depth` levels
/// down in the document.
std::string to_text(const Json& document, int depth = 0);

class Draft {
 public:
  void reserve(const std::string& name) { taken_.insert(name); }
  /// `wanted`, with a number after it if it is taken.
  std::string claim(const std::string& wanted);

  /// `op` has no `from`. Returns the name of its result: its `as`, or one made of `stem` and a number.
  std::string add(const std::string& from, Json op, std::set<std::string> reads = {},
                  std::string_view stem = "g");
  /// Makes a value a result, under a name that has been claimed.
  void publish(const std::string& value, const std::string& name, DType dtype);

  struct Finished {
    Json ops;
    std::set<std::string> reads;  ///< With the names of the arrays and scalars that the results need.
  };
  /// Unless `names_results`, there is one, which the last op gives.
  [[nodiscard]] Finished finish(bool names_results) const;

 private:
  struct Entry {
    Json op;
    std::string from;
    std::set<std::string> reads;  ///< Beside `from`.
    std::vector<std::string> names;
  };

  /// Adds the ops that a value needs, and then its own. Kernels are formed in the order of the ops, so this
  /// keeps each chain together.
  void collect(const std::string& name, std::vector<const Entry*>& kept, std::set<std::string>& seen) const;

  std::vector<Entry> entries_;
  std::set<std::string> taken_;
  std::vector<std::string> results_;
};

}  // namespace heddle::rewrite
