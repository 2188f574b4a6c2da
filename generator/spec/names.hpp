// The one namespace that a pipeline's sizes, operands, scalars and values share.
#pragma once

#include <set>

#include "generator/spec/sizes.hpp"
#include "generator/spec/spec.hpp"

namespace heddle::spec {

class Names {
 public:
  explicit Names(const SizeValues& fixed) : given_(fixed) {}

  /// Claims the name that `node` holds. `role` is what a refusal calls its bearer, such as "a scalar".
  void declare(const Node& node, std::string_view role);
  [[nodiscard]] bool is_size(std::string_view name) const;

  /// An integer, a name or an expression. Fixed names are replaced by their values.
  Size read_size(const Node& node, Bounds bounds = {});
  /// One whose names are all fixed.
  int64_t read_constant(const Node& node, Bounds bounds = {});

  /// Refuses the spec if `size` is a constant below `least`, and otherwise leaves the check to each launch.
  void require(const Node& node, const Size& size, int64_t least, std::string_view complaint);

  [[nodiscard]] const std::vector<SizeCondition>& conditions() const { return conditions_; }
  [[nodiscard]] const SizeValues& fixed() const { return fixed_; }
  [[nodiscard]] std::vector<std::string> left_to_launch() const { return {open_.begin(), open_.end()}; }

  void define_operand(const Node& node, ValueId value);
  /// Claims the name in an op's `as`.
  void define_result(const Node& node, ValueId value);
  /// Notes a name in the `as` of an op that is not read yet, so that a use before it can be told from a slip.
  void foresee(const Node& node);

  [[nodiscard]] std::optional<ValueId> find_value(std::string_view name) const;
  /// The value that the string or key `node` names. Refuses any other name.
  [[nodiscard]] ValueId read_value(const Node& node) const;
  /// The names of the input, the operands and the results so far.
  [[nodiscard]] Words values() const;
  /// Says where a name that was foreseen is defined. It is empty for any other name.
  [[nodiscard]] std::string later_definition(std::string_view name) const;

 private:
  template <class Value>
  using ByName = std::map<std::string, Value, std::less<>>;

  void claim(const Node& node, std::string_view name, std::string_view role);
  Size size_named(const Node& node, std::string_view name);
  void require_divisors(const Node& node, const Size& size);

  const SizeValues& given_;
  SizeValues fixed_;
  std::set<std::string> open_;
  std::vector<SizeCondition> conditions_;
  ByName<std::string_view> roles_;
  ByName<ValueId> values_{{"input", kInput}};
  ByName<Node> foreseen_;
  int result_count_ = 0;
};

}  // namespace heddle::spec
