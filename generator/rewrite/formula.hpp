// The text of a `map` expression, built with the operators of C++ and with no more parentheses than it needs.
#pragma once

#include <set>

#include "generator/spec/expression_parser.hpp"

namespace heddle::rewrite {

struct Formula {
  using Kind = spec::Expression::Kind;

  // These two are implicit, since numbers are formulas. Neither is negative.
  Formula(int value) : Formula(std::to_string(value), spec::NumberKind::integer) {}
  Formula(double value);
  /// A number, or a name that the language itself gives a meaning.
  Formula(std::string word, spec::NumberKind own) : text(std::move(word)), number_kind(own) {}
  /// A value or a scalar of the spec.
  static Formula named(const std::string& name, spec::NumberKind own);
  static Formula integer(int64_t value) { return {std::to_string(value), spec::NumberKind::integer}; }
  static Formula current(spec::NumberKind own) { return {"x", own}; }
  static Formula coordinate(int axis) { return {"i" + std::to_string(axis), spec::NumberKind::integer}; }
  static Formula extent(int axis) { return {"n" + std::to_string(axis), spec::NumberKind::integer}; }

  [[nodiscard]] bool is_complex() const { return number_kind == spec::NumberKind::complex; }

  std::string text;
  spec::NumberKind number_kind;
  spec::Precedence precedence = spec::kCall;
  std::set<std::string> reads;
};

/// An operator or a function.
Formula apply(Formula::Kind kind, const std::vector<Formula>& arguments);

/// One node of a map, whose `values` are the formulas of the op's arguments.
Formula formula_of(const spec::Expression& node, const std::vector<Formula>& arguments,
                   const std::vector<Formula>& values, const std::vector<spec::Scalar>& scalars);

inline Formula operator-(const Formula& a) { return apply(Formula::Kind::negate, {a}); }
inline Formula operator+(const Formula& a, const Formula& b) { return apply(Formula::Kind::add, {a, b}); }
inline Formula operator-(const Formula& a, const Formula& b) {
  return apply(Formula::Kind::subtract, {a, b});
}
inline Formula operator*(const Formula& a, const Formula& b) {
  return apply(Formula::Kind::multiply, {a, b});
}
inline Formula operator/(const Formula& a, const Formula& b) { return apply(Formula::Kind::divide, {a, b}); }
inline Formula operator|(const Formula& a, const Formula& b) { return apply(Formula::Kind::bit_or, {a, b}); }
inline Formula operator<(const Formula& a, const Formula& b) { return apply(Formula::Kind::less, {a, b}); }
inline Formula equal(const Formula& a, const Formula& b) { return apply(Formula::Kind::equal, {a, b}); }
inline Formula where(const Formula& condition, const Formula& a, const Formula& b) {
  return apply(Formula::Kind::where, {condition, a, b});
}

// These three leave alone a formula that they would not change.
inline Formula conj(const Formula& a) { return a.is_complex() ? apply(Formula::Kind::conj, {a}) : a; }
inline Formula real(const Formula& a) { return a.is_complex() ? apply(Formula::Kind::real, {a}) : a; }
inline Formula complex(const Formula& a) {
  return a.is_complex() ? a : apply(Formula::Kind::complex, {a, 0});
}

}  // namespace heddle::rewrite
