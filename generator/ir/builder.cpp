#include "generator/ir/builder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "generator/ir/ranges.hpp"
#include "generator/support/check.hpp"

namespace heddle::ir {
namespace {

/// Whether a second copy of the instruction would have the same value.
bool is_repeatable(const Instruction& instruction) {
  if (instruction.op == Op::load) return instruction.hint == CacheHint::read_only;
  return !has_effect(instruction) && instruction.op != Op::phi && instruction.op != Op::carried;
}

std::uint64_t hash_of(const Instruction& instruction) {
  constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;
  std::uint64_t hash = static_cast<std::uint64_t>(instruction.immediate) * kMultiplier;
  hash = (hash ^ (hash >> 29)) + static_cast<std::uint64_t>(instruction.op);
  for (const Id operand : instruction.operands)
    hash = hash * kMultiplier + static_cast<std::uint64_t>(operand);
  return hash;
}

bool is_negation(Value a) { return a.instruction().op == Op::negate; }
bool is_integer_constant(Value a, double number) { return !is_float(a.type()) && a.number() == number; }

/// Puts the operands in one order, constants last, so that both spellings are shared.
Value commutative(Op op, Value a, Value b) {
  if (std::pair(a.number().has_value(), a.id()) > std::pair(b.number().has_value(), b.id())) std::swap(a, b);
  return apply(op, a, b);
}

/// A `carry` counts only if its `carried` does. That may need what comes after it, so one sweep would not do.
std::vector<bool> find_used(const std::vector<Instruction>& body) {
  std::unordered_map<Id, Id> carry_of;
  std::vector<Id> pending;
  for (Id id = 0; id < std::ssize(body); ++id) {
    if (body[id].op == Op::carry) {
      carry_of[body[id].operands[0]] = id;
    } else if (has_effect(body[id])) {
      pending.push_back(id);
    }
  }
  std::vector<bool> used(body.size());
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if (used[id]) continue;
    used[id] = true;
    pending.insert(pending.end(), body[id].operands.begin(), body[id].operands.end());
    if (body[id].op == Op::carried) pending.push_back(carry_of.at(id));
  }
  return used;
}

}  // namespace

const Instruction& Value::instruction() const { return builder_->body_[id_]; }

std::optional<double> Value::number() const {
  const Instruction& source = instruction();
  if (source.op != Op::constant) return std::nullopt;
  return is_float(source.type) ? std::bit_cast<double>(source.immediate)
                               : static_cast<double>(source.immediate);
}

Range Value::range() const {
  std::vector<Range>& ranges = builder_->ranges_;
  while (std::ssize(ranges) <= id_) ranges.push_back(next_range(builder_->body_, ranges));
  return ranges[id_];
}

Value Value::like(double number) const {
  return is_float(type()) ? builder_->real(type(), number)
                          : builder_->integer(type(), static_cast<std::int64_t>(number));
}

Value Value::named(const std::string& name) const {
  Instruction& source = builder_->body_[id_];
  if (source.text.empty() && source.op != Op::constant) source.text = name;
  return *this;
}

void Value::pin() const { builder_->body_[id_].pinned = true; }

void Value::zero_its_loads() const {
  Instruction& source = builder_->body_[id_];
  if (source.zeroed) return;
  source.zeroed = source.op == Op::load || source.op == Op::carried;
  if (source.op == Op::load) return;
  for (size_t k = 0; k < source.operands.size(); ++k) operand(k).zero_its_loads();
  if (source.op != Op::carried) return;
  // If the loop is still open, `Builder::loop` sees the mark and does this.
  for (const Instruction& later : std::span(builder_->body_).subspan(id_)) {
    if (later.op == Op::carry && later.operands[0] == id_)
      Value(builder_, later.operands[1]).zero_its_loads();
  }
}

std::optional<Id> Builder::find_equal(const Instruction& instruction, std::uint64_t hash) const {
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    const Instruction& other = body_[entry->second];
    if (visible_[entry->second] && other.op == instruction.op && other.type == instruction.type &&
        other.immediate == instruction.immediate && other.bytes == instruction.bytes &&
        other.operands == instruction.operands) {
      return entry->second;
    }
  }
  return std::nullopt;
}

Value Builder::add(Instruction instruction) {
  const auto id = static_cast<Id>(body_.size());
  if (is_repeatable(instruction)) {
    const std::uint64_t hash = hash_of(instruction);
    if (const auto equal = find_equal(instruction, hash)) return {this, *equal};
    by_hash_.emplace(hash, id);
  }
  body_.push_back(std::move(instruction));
  visible_.push_back(true);
  return {this, id};
}

Value Builder::add(Op op, Type type, std::initializer_list<Value> operands, std::int64_t immediate) {
  Instruction instruction{.op = op, .type = type, .immediate = immediate};
  for (const Value operand : operands) {
    ensure(operand && visible_[operand.id()], "an operand is set and in scope");
    instruction.operands.push_back(operand.id());
  }
  return add(std::move(instruction));
}

Value Builder::integer(Type type, std::int64_t value) {
  return add(Op::constant, type, {}, type == Type::i32 ? static_cast<std::int32_t>(value) : value);
}

Value Builder::real(Type type, double value) {
  return add(Op::constant, type, {},
             std::bit_cast<std::int64_t>(type == Type::f32 ? static_cast<float>(value) : value));
}

void Builder::comment(std::string text) { add({.op = Op::comment, .text = std::move(text)}); }

Values Builder::in_scope(const std::function<Values()>& build) {
  const size_t first = body_.size();
  Values results = build();
  for (size_t id = first; id < body_.size(); ++id) visible_[id] = false;
  return results;
}

Values Builder::branch(Value condition, const std::function<Values()>& taken,
                       const std::function<Values()>& otherwise) {
  if (condition.number()) return condition.number() != 0 ? taken() : otherwise();
  add(Op::begin_if, Type::none, {condition});
  const Values first = in_scope(taken);
  add(Op::begin_else, Type::none);
  const Values second = in_scope(otherwise);
  add(Op::end_if, Type::none);
  Values joined;
  for (size_t i = 0; i < first.size(); ++i) {
    joined.push_back(
        add({.op = Op::phi, .type = first[i].type(), .operands = {first[i].id(), second[i].id()}}));
  }
  return joined;
}

Values Builder::loop(Value turns, const Values& initial,
                     const std::function<Values(Value turn, const Values& carried)>& body) {
  if (turns.range().most <= 0) return initial;
  const auto take_turn = [&](Value turn, const Values& carried) {
    // What is remembered for one turn may be a value from outside, which no scope would hide afterwards.
    auto memos = memos_;
    Values next = body(turn, carried);
    memos_ = std::move(memos);
    ensure(std::ranges::equal(next, carried, {}, &Value::type, &Value::type),
           "a turn carries on as many values as it took, of the same types");
    return next;
  };
  if (turns.number() == 1) return take_turn(turns.like(0), initial);

  Values carried;
  for (const Value value : initial) carried.push_back(add(Op::carried, value.type(), {value}));
  in_scope([&] {
    const Values next = take_turn(add(Op::begin_loop, turns.type(), {turns}), carried);
    for (size_t k = 0; k < next.size(); ++k) {
      add(Op::carry, Type::none, {carried[k], next[k]});
      if (carried[k].instruction().zeroed) next[k].zero_its_loads();
    }
    return Values();
  });
  add(Op::end_loop, Type::none);
  return carried;
}

Value Builder::memoised(std::uint64_t key, const std::function<Value()>& make) {
  if (const auto known = memos_.find(key); known != memos_.end() && visible_[known->second]) {
    return {this, known->second};
  }
  const Value made = make();
  memos_[key] = made.id();
  return made;
}

std::vector<Instruction> without_unused(const std::vector<Instruction>& body) {
  const std::vector<bool> used = find_used(body);
  std::vector<Instruction> kept;
  std::vector<Id> new_id(body.size());
  for (size_t id = 0; id < body.size(); ++id) {
    if (!used[id]) continue;
    if (body[id].op == Op::end_loop && kept.back().op == Op::begin_loop) {
      kept.pop_back();
      continue;
    }
    new_id[id] = static_cast<Id>(kept.size());
    kept.push_back(body[id]);
    for (Id& operand : kept.back().operands) operand = new_id[operand];
  }
  return kept;
}

Value apply(Op op, Value a) { return a.builder().add(op, a.type(), {a}); }
Value apply(Op op, Value a, Value b) { return a.builder().add(op, a.type(), {a, b}); }

Value operator+(Value a, Value b) {
  if (is_integer_constant(a, 0)) return b;
  if (is_integer_constant(b, 0)) return a;
  if (is_negation(b)) return apply(Op::subtract, a, b.operand(0));
  if (is_negation(a)) return apply(Op::subtract, b, a.operand(0));
  return commutative(Op::add, a, b);
}

Value operator-(Value a, Value b) { return is_integer_constant(b, 0) ? a : a + -b; }

Value operator*(Value a, Value b) {
  if (a.number() == 1) return b;
  if (b.number() == 1) return a;
  if (b.number() == -1) return -a;
  return commutative(Op::multiply, a, b);
}

Value operator-(Value a) {
  if (is_negation(a)) return a.operand(0);
  if (const auto number = a.number(); number && is_float(a.type())) return a.like(-*number);
  return apply(Op::negate, a);
}

Value operator&(Value a, Value b) {
  if (b.number()) std::swap(a, b);
  if (a.type() == Type::boolean && a.number()) return a.number() != 0 ? b : a;
  return commutative(Op::bit_and, a, b);
}

Value operator|(Value a, Value b) {
  if (b.number()) std::swap(a, b);
  if (a.type() == Type::boolean && a.number()) return a.number() != 0 ? a : b;
  return commutative(Op::bit_or, a, b);
}

Value operator^(Value a, Value b) { return commutative(Op::bit_xor, a, b); }
Value logical_not(Value a) { return apply(Op::bit_xor, a, a.builder().boolean(true)); }
Value fma(Value a, Value b, Value c) { return a.builder().add(Op::fma, a.type(), {a, b, c}); }
Value compare(Op op, Value a, Value b) { return a.builder().add(op, Type::boolean, {a, b}); }

Value select(Value condition, Value a, Value b) {
  if (const auto holds = condition.number()) return *holds != 0 ? a : b;
  return a == b ? a : a.builder().add(Op::select, a.type(), {condition, a, b});
}

Value confine(Value a, Value condition) {
  return condition.number() == 1 || a.number() ? a : apply(Op::confine, a, condition);
}

Value convert(Value a, Type type) {
  if (a.type() == type) return a;
  if (a.number() && !is_float(a.type()) && !is_float(type))
    return a.builder().integer(type, a.instruction().immediate);
  if (const auto number = a.number();
      number && is_float(type) && (is_float(a.type()) || std::abs(*number) < 0x1p53)) {
    return a.builder().real(type, *number);
  }
  return a.builder().add(Op::convert, type, {a});
}

Value bitcast(Value a, Type type) {
  if (a.type() == type) return a;
  if (a.instruction().op == Op::bitcast) return bitcast(a.operand(0), type);
  return a.builder().add(Op::bitcast, type, {a});
}

}  // namespace heddle::ir
