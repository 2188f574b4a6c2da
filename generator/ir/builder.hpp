// Builds the IR through overloaded operators, sharing common subexpressions and dropping what nothing uses.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>

#include "generator/ir/ir.hpp"
#include "generator/support/range.hpp"

namespace heddle::ir {

class Builder;

/// A handle on an instruction's result. A default-constructed one is unset.
class Value {
 public:
  Value() = default;
  Value(Builder* builder, Id id) : builder_(builder), id_(id) {}

  explicit operator bool() const { return builder_ != nullptr; }
  [[nodiscard]] Builder& builder() const { return *builder_; }
  [[nodiscard]] Id id() const { return id_; }
  /// Valid until the next instruction is added.
  [[nodiscard]] const Instruction& instruction() const;
  [[nodiscard]] Type type() const { return instruction().type; }
  [[nodiscard]] Value operand(size_t position) const { return {builder_, instruction().operands[position]}; }
  /// The value of a constant.
  [[nodiscard]] std::optional<double> number() const;
  /// What an integer, read as signed, can be. The limits are exact, and may be those of its type.
  [[nodiscard]] Range range() const;
  /// A constant of this value's type.
  [[nodiscard]] Value like(double number) const;
  /// Suggests a name, unless there is one.
  Value named(const std::string& name) const;
  /// Has the guarded loads that this value is copied or converted from give 0 where they read nothing.
  void zero_its_loads() const;
  /// Has it worked out where it stands, since all that it is made of would otherwise stay in registers.
  void pin() const;

  friend bool operator==(const Value&, const Value&) = default;

 private:
  Builder* builder_ = nullptr;
  Id id_ = 0;
};

using Values = std::vector<Value>;

/// The instructions that have an effect, and those that they use, in this turn of a loop or a later one.
std::vector<Instruction> without_unused(const std::vector<Instruction>& body);

class Builder {
 public:
  Builder() = default;
  Builder(const Builder&) = delete;  // Values point here.
  Builder& operator=(const Builder&) = delete;

  /// Adds an instruction, or finds an equal one that has no side effect and is still in scope.
  Value add(Instruction instruction);
  Value add(Op op, Type type, std::initializer_list<Value> operands = {}, std::int64_t immediate = 0);

  Value integer(Type type, std::int64_t value);
  Value real(Type type, double value);
  Value boolean(bool value) { return integer(Type::boolean, value ? 1 : 0); }
  void comment(std::string text);

  /// Builds both branches and joins the values that they return, pair by pair.
  Values branch(Value condition, const std::function<Values()>& taken,
                const std::function<Values()>& otherwise);

  /// Runs `body` for each turn from 0 up to `turns` (an i32 or i64, which may be 0), and returns what the
  /// last turn carried on, or `initial`.
  Values loop(Value turns, const Values& initial,
              const std::function<Values(Value turn, const Values& carried)>& body);

  /// A value that was remembered under `key` and is still in scope; otherwise remembers what `make` returns.
  Value memoised(std::uint64_t key, const std::function<Value()>& make);

  [[nodiscard]] std::vector<Instruction> finish() const { return without_unused(body_); }

 private:
  friend class Value;
  Values in_scope(const std::function<Values()>& build);
  [[nodiscard]] std::optional<Id> find_equal(const Instruction& instruction, std::uint64_t hash) const;

  std::vector<Instruction> body_;
  std::vector<bool> visible_;
  std::vector<Range> ranges_;  ///< Of the instructions up to the last one that was asked about.
  std::unordered_multimap<std::uint64_t, Id> by_hash_;
  std::unordered_map<std::uint64_t, Id> memos_;
};

/// An operation whose result has the type of its first operand.
Value apply(Op op, Value a);
Value apply(Op op, Value a, Value b);

Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator-(Value a);
Value operator&(Value a, Value b);
Value operator|(Value a, Value b);
Value operator^(Value a, Value b);
Value logical_not(Value a);
Value fma(Value a, Value b, Value c);
Value compare(Op op, Value a, Value b);
Value select(Value condition, Value a, Value b);
Value confine(Value a, Value condition);
Value convert(Value a, Type type);
Value bitcast(Value a, Type type);

}  // namespace heddle::ir
