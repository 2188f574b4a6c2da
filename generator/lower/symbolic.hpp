// Expressions that lowering writes itself, with the operators of C++.
#pragma once

#include <algorithm>

#include "generator/graph/step.hpp"

namespace heddle {

struct Symbolic : spec::Expression {
  // These two are implicit, since numbers are expressions.
  Symbolic(int64_t value) { integer = value; }
  Symbolic(double value) : Expression{.number_kind = spec::NumberKind::real, .number = value} {}
  Symbolic(Kind function, spec::NumberKind result, std::vector<Expression> from, int position = 0)
      : Expression{.kind = function, .number_kind = result, .arguments = std::move(from), .index = position} {
  }

  static Symbolic operand(int position, spec::NumberKind own) { return {Kind::operand, own, {}, position}; }
  static Symbolic coordinate(int axis) { return {Kind::coordinate, spec::NumberKind::integer, {}, axis}; }
  static Symbolic extent(int axis) { return {Kind::extent, spec::NumberKind::integer, {}, axis}; }

  [[nodiscard]] Step::Map as_map(DType precision, std::vector<SpecAxis> axes = {}) const {
    return {std::make_shared<const Expression>(*this), precision, std::move(axes)};
  }

  friend Symbolic operator<(const Symbolic& a, const Symbolic& b) {
    return {Kind::less, spec::NumberKind::integer, {a, b}};
  }
  friend Symbolic operator-(const Symbolic& a) { return {Kind::negate, a.number_kind, {a}}; }
  friend Symbolic operator+(const Symbolic& a, const Symbolic& b) { return promoted(Kind::add, a, b); }
  friend Symbolic operator-(const Symbolic& a, const Symbolic& b) { return promoted(Kind::subtract, a, b); }
  friend Symbolic operator*(const Symbolic& a, const Symbolic& b) { return promoted(Kind::multiply, a, b); }
  /// The first is no integer.
  friend Symbolic operator/(const Symbolic& a, const Symbolic& b) { return promoted(Kind::divide, a, b); }
  friend Symbolic operator%(const Symbolic& a, const Symbolic& b) { return promoted(Kind::modulo, a, b); }
  friend Symbolic operator&(const Symbolic& a, const Symbolic& b) { return promoted(Kind::bit_and, a, b); }

  friend Symbolic min(const Symbolic& a, const Symbolic& b) { return promoted(Kind::min, a, b); }
  friend Symbolic real(const Symbolic& a) { return {Kind::real, spec::NumberKind::real, {a}}; }
  friend Symbolic imag(const Symbolic& a) { return {Kind::imag, spec::NumberKind::real, {a}}; }
  friend Symbolic conj(const Symbolic& a) { return {Kind::conj, a.number_kind, {a}}; }
  friend Symbolic cis(const Symbolic& a) { return {Kind::cis, spec::NumberKind::complex, {a}}; }
  friend Symbolic complex(const Symbolic& a, const Symbolic& b) {
    return {Kind::complex, spec::NumberKind::complex, {a, b}};
  }
  friend Symbolic where(const Symbolic& condition, const Symbolic& a, const Symbolic& b) {
    return {Kind::where, std::max(a.number_kind, b.number_kind), {condition, a, b}};
  }

 private:
  static Symbolic promoted(Kind function, const Symbolic& a, const Symbolic& b) {
    return {function, std::max(a.number_kind, b.number_kind), {a, b}};
  }
};

/// With what `replacement` gives for a node, if anything, in its place.
template <class Replacement>
spec::Expression replaced(const spec::Expression& expression, const Replacement& replacement) {
  return spec::fold<spec::Expression>(
      expression, [&](const spec::Expression& node, std::vector<spec::Expression> below) -> spec::Expression {
        if (auto other = replacement(node)) return std::move(*other);
        return {node.kind,   node.number_kind, std::move(below), node.integer,
                node.number, node.index,       node.is_truth};
      });
}

}  // namespace heddle
