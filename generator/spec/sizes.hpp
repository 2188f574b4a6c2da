// What can be known of a spec's named sizes before launch.
//
// A rule that holds for all values of the names passes, and one that fails for all is refused. An inequality
// that depends on them is left to the launch, and an equation is refused with the names to fix.
#pragma once

#include "generator/spec/fields.hpp"
#include "generator/support/size.hpp"

namespace heddle::spec {

/// Refuses the spec because `size` is not known until launch. Throws `SizesMustBeFixed`.
[[noreturn]] void fail_unfixed(const Node& node, std::string_view cause, const Size& size);
/// Refuses the spec because `a` and `b` differ, or may differ at launch.
[[noreturn]] void fail_unequal(const Node& node, std::string_view cause, const Size& a, const Size& b);
/// The quotient, if it is whole at every launch. Otherwise refuses the spec.
Size divide(const Node& node, std::string_view cause, const Size& dividend, const Size& divisor);

/// `floor_div`, with whole multiples of a constant divisor taken out, so that more spellings compare equal.
Size normal_quotient(const Size& dividend, const Size& divisor);

/// Refuses a size that is too long or too deeply nested to work with.
void check_intricacy(const Node& node, const Size& size);
void check_rank(const Node& node, std::size_t rank);
/// Extents of 0, names and signs count as 1, so that no product of the extents of a checked shape can
/// overflow.
void check_element_count(const Node& node, const Shape& shape);

}  // namespace heddle::spec
