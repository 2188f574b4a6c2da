// Named sizes in a spec: reading them, and deciding what can be known of them before launch.
//
// Every extent is a monomial, such as `2 * batch`. A rule that holds for all values of the names passes; one
// that fails for all is refused; and one that depends on them is refused with the names to fix.
#pragma once

#include <set>

#include "generator/spec/fields.hpp"
#include "generator/support/size.hpp"

namespace heddle::spec {

/// The one namespace that a pipeline's sizes, operands and scalars share.
class Names {
 public:
  explicit Names(const SizeValues& fixed) : given_(fixed) {}

  /// Claims the name that `node` holds. `role` is "an operand" or "a scalar".
  void declare(const Node& node, std::string_view role);
  [[nodiscard]] bool is_size(std::string_view name) const;

  /// An integer or a name. A fixed name is replaced by its value.
  Size read_size(const Node& node, Bounds bounds = {});
  /// An integer or a fixed name.
  int64_t read_constant(const Node& node, Bounds bounds = {});

  [[nodiscard]] const SizeValues& fixed() const { return fixed_; }
  [[nodiscard]] std::vector<std::string> left_to_launch() const { return {open_.begin(), open_.end()}; }

 private:
  const SizeValues& given_;
  SizeValues fixed_;
  std::set<std::string> open_;
  std::map<std::string, std::string_view, std::less<>> roles_;
};

/// Refuses the spec because `size` is not known until launch. Throws `SizesMustBeFixed`.
[[noreturn]] void fail_unfixed(const Node& node, std::string_view cause, const Size& size);
/// Refuses the spec because `a` and `b` differ, or may differ at launch.
[[noreturn]] void fail_unequal(const Node& node, std::string_view cause, const Size& a, const Size& b);
/// The quotient of two monomials, if it is whole at every launch. Otherwise refuses the spec.
Size divide(const Node& node, std::string_view cause, const Size& dividend, const Size& divisor);

void check_rank(const Node& node, std::size_t rank);
/// Extents of 0 and names count as 1, so that no product of the extents of a checked shape can overflow.
void check_element_count(const Node& node, const Shape& shape);

}  // namespace heddle::spec
