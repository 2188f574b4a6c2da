// Writes the IR's values as C++ expressions, with only the parentheses and casts that they need.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "generator/ir/print/types.hpp"

namespace heddle::ir::print {

inline bool is_sine(const Instruction& in) { return in.op == Op::sin || in.op == Op::cos; }

/// Whether one call of a primitive gives both, as its cosine and its sine.
inline bool share_a_reduction(const Instruction& a, const Instruction& b) {
  return is_sine(a) && is_sine(b) && a.operands == b.operands && a.type == b.type;
}

/// How tightly an expression binds, loosest first.
enum class Binding { conditional, logical, bitwise, comparison, shift, sum, product, prefix, primary };

struct Text {
  std::string code;
  Binding binding = Binding::primary;

  /// As an operand that must bind at least this tightly.
  [[nodiscard]] std::string at(Binding least) const { return binding < least ? "(" + code + ")" : code; }
};

class Expressions {
 public:
  explicit Expressions(const Function& function);

  /// What a pure instruction or a shuffle computes from its operands as they have been bound.
  Text compute(Id id);
  /// The statement for a barrier, a prefetch, a signal or a wait, less its guard.
  std::string effect(Id id);
  /// The `for` of a `begin_loop` whose name has been bound, up to its brace.
  [[nodiscard]] std::string loop_header(Id id) const;
  /// Sets how later expressions refer to a value: by name, or by its whole expression.
  void bind(Id id, Text text) { texts_[id] = std::move(text); }
  [[nodiscard]] const Text& operator[](Id id) const { return texts_[id]; }

  /// The value, where it must have the type of `like`.
  [[nodiscard]] Text matching(Id id, Id like) const;
  /// An integer as an offset or a count: signed, and with no cast if it cannot be negative.
  [[nodiscard]] Text index(Id id) const;
  /// An upper bound on an integer, read as unsigned.
  [[nodiscard]] std::uint64_t most(Id id) const { return most_[id]; }
  [[nodiscard]] bool is_natural(Id id) const;
  [[nodiscard]] std::string type_of(Id id) const;
  [[nodiscard]] const Pointees& pointees() const { return pointees_; }

  /// The qualified name of a function in templates/`file`.cuh, which the source then needs.
  std::string primitive(const std::string& file, const std::string& function);
  [[nodiscard]] const std::set<std::string>& primitive_files() const { return primitive_files_; }

 private:
  [[nodiscard]] bool is_constant(Id id) const { return body_[id].op == Op::constant; }
  [[nodiscard]] Text as_signed(Id id) const;
  [[nodiscard]] Text infix(const Instruction& in, const char* symbol, Binding binding) const;
  [[nodiscard]] Text call(const std::string& function, const Instruction& in) const;
  [[nodiscard]] Text comparison(const Instruction& in, const char* symbol) const;
  Text conversion(const Instruction& in);
  [[nodiscard]] Text reinterpretation(const Instruction& in) const;
  Text integer_arithmetic(const Instruction& in);
  Text float_arithmetic(const Instruction& in);

  const std::vector<Instruction>& body_;
  Pointees pointees_;
  std::vector<std::uint64_t> most_;
  std::vector<Text> texts_;
  std::set<std::string> primitive_files_;
};

}  // namespace heddle::ir::print
