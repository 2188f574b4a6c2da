#include "generator/builders/index_code.hpp"

#include <algorithm>
#include <cctype>

#include "generator/support/check.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

Type type_for(Range range) { return range.fits_32_bits() ? Type::i32 : Type::i64; }

/// 0 for a block's term, 1 for a thread's and 2 for one that is the same throughout the launch.
int stage_of(const Index::Term& term) {
  if ((term.atom->variation & kByThread) != 0) return 1;
  return (term.atom->variation & kByBlock) != 0 ? 0 : 2;
}

std::vector<Index::Term> in_emission_order(const Index& index) {
  std::vector<Index::Term> terms = index.terms();
  std::ranges::stable_sort(terms, {}, [](const Index::Term& term) {
    return std::tuple(stage_of(term), term.coefficient < 0, -std::abs(term.coefficient));
  });
  return terms;
}

/// `floor_div(n + 3, 4)` gives `floor_div_n_3_4`.
std::string parameter_name(const Size& size) {
  constexpr size_t kLongest = 32;
  std::string name;
  for (const char c : size.to_string()) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.size() > kLongest) return "size";
  if (name.ends_with('_')) name.pop_back();
  return name;
}

Value emit_division(KernelBuilder& kernel, const Atom& atom) {
  const bool wants_quotient = atom.kind == Atom::Kind::quotient;
  const Type type = std::max(type_for(atom.operands[0]), type_for(atom.size.range()));
  const Value dividend = emit(kernel, atom.operands[0], type);
  const Value divisor = emit(kernel, atom.size, type);
  if (atom.size.is_constant()) return apply(wants_quotient ? Op::quotient : Op::remainder, dividend, divisor);

  // A short dividend times its multiplier fits a word, which spares the high product and the sum.
  constexpr int64_t kShortBits = 16;
  constexpr int64_t kLargestShort = 1 << (kShortBits - 1);
  if (type == Type::i32 && atom.operands[0].range().most < kLargestShort &&
      atom.size.range().most <= kLargestShort) {
    const Size multiplier =
        Size::call(Size::Function::divider_multiplier, atom.size, kShortBits) + (1 << kShortBits);
    const Size shift = Size::call(Size::Function::divider_shift, atom.size, kShortBits) + kShortBits;
    const Value quotient = apply(Op::shift_right, dividend * kernel.size(multiplier, type, "multiplier"),
                                 kernel.size(shift, type, "shift"));
    return wants_quotient ? quotient : dividend + quotient * kernel.size(-atom.size, type, "negated");
  }
  const Size bits = 8 * ir::bytes_of(type);
  const Value multiplier =
      kernel.size(Size::call(Size::Function::divider_multiplier, atom.size, bits), type, "multiplier");
  const Value shift =
      kernel.size(Size::call(Size::Function::divider_shift, atom.size, bits), Type::i32, "shift");
  const Value quotient =
      apply(Op::shift_right, apply(Op::multiply_high, dividend, multiplier) + dividend, shift);
  return wants_quotient ? quotient : dividend - quotient * divisor;
}

Value emit_lookup(KernelBuilder& kernel, const Atom& atom) {
  ir::Builder& ir = kernel.ir();
  const BufferArgument table{BufferArgument::Role::table,
                             kernel.tables().add(std::as_bytes(std::span(*atom.table)))};
  const Index& position = atom.operands[0];
  const Value entry =
      advance(kernel, kernel.pointer(table, {.name = "order", .unit_bytes = 4}), position.without_constant());
  // A thread that sits a round out has a position beyond the range that the index claims.
  const Value place = emit(kernel, position, Type::i32);
  const Value inside = compare(Op::less, place, place.like(static_cast<double>(atom.table->size())));
  const Value loaded = ir.add(
      {Op::load, Type::i32, {entry.id(), inside.id()}, position.constant(), 4, ir::CacheHint::read_only});
  return ir.add(Op::lane, Type::i32, {loaded}, 0);
}

Value emit_new_atom(KernelBuilder& kernel, const Atom& atom) {
  const Type type = type_for(atom.range);
  const auto operand = [&](size_t i, Type as) { return emit(kernel, atom.operands[i], as); };
  switch (atom.kind) {
    case Atom::Kind::variable: return kernel.bound_value(atom);
    case Atom::Kind::size: return kernel.size(atom.size, type, parameter_name(atom.size));
    case Atom::Kind::scaled: return operand(0, type) * emit(kernel, atom.size, type);
    case Atom::Kind::product: return operand(0, type) * operand(1, type);
    case Atom::Kind::quotient:
    case Atom::Kind::remainder: return convert(emit_division(kernel, atom), type);
    case Atom::Kind::min: {
      const Type common = std::max(type_for(atom.operands[0]), type_for(atom.operands[1]));
      return convert(apply(Op::min, operand(0, common), operand(1, common)), type);
    }
    case Atom::Kind::assumed: return operand(0, type);
    case Atom::Kind::lookup: return emit_lookup(kernel, atom);
    case Atom::Kind::taken: break;
  }
  throw Error(ErrorKind::internal, "an index is used before it is taken");
}

Value emit_term(KernelBuilder& kernel, const Index::Term& term, Type type) {
  const Value atom = kernel.ir().memoised(term.atom->hash, [&] { return emit_new_atom(kernel, *term.atom); });
  const Value product = convert(atom, type) * kernel.ir().integer(type, std::abs(term.coefficient));
  return term.coefficient < 0 ? -product : product;
}

}  // namespace

Type type_for(const Index& index) { return type_for(index.range()); }

Value emit(KernelBuilder& kernel, const Index& index, Type type) {
  if (type == Type::i64 && !index.is_constant() && type_for(index) == Type::i32) {
    return convert(emit(kernel, index, Type::i32), type);
  }
  // Terms that fit 32 bits together are added there, and widened once.
  Value sum = kernel.ir().integer(type, 0);
  Index narrow;
  for (const Index::Term& term : in_emission_order(index)) {
    const Index extended = narrow + Index(term.atom, term.coefficient);
    if (type == Type::i64 && type_for(extended) == Type::i32) {
      narrow = extended;
    } else {
      sum = sum + emit_term(kernel, term, type);
    }
  }
  if (!narrow.is_constant()) sum = sum + emit(kernel, narrow, type);
  return sum + kernel.ir().integer(type, index.constant());
}

Value emit(KernelBuilder& kernel, const Condition& condition) {
  Value holds = kernel.ir().boolean(!condition.is_never());
  for (const Condition::Clause& clause : condition.clauses()) {
    const Type type = std::max(type_for(clause.value), type_for(Index(clause.bound)));
    if (const std::vector<Index::Term>& terms = clause.value.terms();
        clause.bound == 0 && terms.size() == 2 && terms[0].coefficient * terms[1].coefficient == -1) {
      // The compiler may not turn a - b < 0 into a < b, since the difference could wrap.
      const Index lower(terms[terms[0].coefficient > 0 ? 0 : 1].atom);
      const Index upper = lower - clause.value;
      const Type common = std::max(type_for(lower), type_for(upper));
      const Value left = emit(kernel, lower, common);
      holds = holds & compare(Op::less, left, emit(kernel, upper, common));
      continue;
    }
    // -a < b reads better as -b < a.
    const int64_t sign = in_emission_order(clause.value).front().coefficient < 0 ? -1 : 1;
    const Value value = emit(kernel, clause.value * sign, type);
    const Value bound = kernel.ir().integer(type, clause.bound * sign);
    holds = holds & (sign > 0 ? compare(Op::less, value, bound) : compare(Op::less, bound, value));
  }
  return holds.named("inside");
}

void bind_taken(KernelBuilder& kernel, const Index& taken, Value value) {
  if (taken.is_constant()) return;
  kernel.ir().memoised(taken.terms().front().atom->hash,
                       [&] { return convert(value, type_for(taken)).named("taken"); });
}

Value advance(KernelBuilder& kernel, Value pointer, const Index& offset) {
  std::array<Index, 3> stages{0, 0, offset.constant()};
  for (const Index::Term& term : offset.terms()) {
    stages[stage_of(term)] = stages[stage_of(term)] + Index(term.atom, term.coefficient);
  }
  constexpr std::array kNames{"tile_offset", "offset", "step"};
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    if (stages[stage] == 0) continue;
    const Value distance = emit(kernel, stages[stage], type_for(stages[stage])).named(kNames[stage]);
    pointer = kernel.ir().add(Op::advance, Type::pointer, {pointer, distance});
  }
  return pointer;
}

}  // namespace heddle
