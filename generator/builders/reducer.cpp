#include "generator/builders/reducer.hpp"

#include <cmath>
#include <limits>

#include "generator/builders/integer_arithmetic.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using Combines = Step::Reduce::Operator;

Type integer_like(Type type) { return ir::bytes_of(type) == 4 ? Type::i32 : Type::i64; }
Type float_like(Type type) { return ir::bytes_of(type) == 4 ? Type::f32 : Type::f64; }
Value bits_of(Value number) { return bitcast(number, integer_like(number.type())); }
Value as_part(Value integer) { return bitcast(integer, float_like(integer.type())); }

Value greatest(ir::Builder& ir, Type type) {
  return ir.integer(
      type, type == Type::i32 ? std::numeric_limits<int32_t>::max() : std::numeric_limits<int64_t>::max());
}

Value least(ir::Builder& ir, Type type) {
  return ir.integer(
      type, type == Type::i32 ? std::numeric_limits<int32_t>::min() : std::numeric_limits<int64_t>::min());
}

/// Signed order and unsigned order change places.
Value flip_sign(Value integer) { return integer ^ least(integer.builder(), integer.type()); }

bool ends_in_product(Value term) {
  const Op op = term.instruction().op;
  return op == Op::fma ? ends_in_product(term.operand(2)) : op == Op::multiply && is_float(term.type());
}

Value add_term(Value sum, Value term) {
  if (!is_float(term.type())) return integer_operation(spec::Expression::Kind::add, {sum, term});
  if (!ends_in_product(term)) return sum + term;
  const Value rest = term.instruction().op == Op::fma ? add_term(sum, term.operand(2)) : sum;
  return fma(term.operand(0), term.operand(1), rest);
}

Element better(const Element& a, const Element& b) {
  const Value is_earlier = compare(Op::less, bits_of(b.im), bits_of(a.im));
  return select(compare(Op::less, bits_of(a.re), bits_of(b.re)) |
                    (compare(Op::equal, bits_of(a.re), bits_of(b.re)) & is_earlier),
                b, a);
}

}  // namespace

Element Reducer::identity(ir::Builder& ir) const {
  const Type type = register_type(dtype_);
  if (combines_ == Combines::sum) return element_from_bits(ir, dtype_, 0);
  if (combines_ == Combines::best)
    return {as_part(least(ir, integer_like(type))), as_part(greatest(ir, integer_like(type)))};
  if (is_float(type)) return {ir.real(type, combines_ == Combines::max ? -HUGE_VAL : HUGE_VAL)};
  const Value bound = combines_ == Combines::max ? least(ir, type) : greatest(ir, type);
  return {is_unsigned(dtype_) ? flip_sign(bound) : bound};
}

Element Reducer::combine(const Element& a, const Element& b) const {
  if (combines_ == Combines::sum) return {add_term(a.re, b.re), a.im ? add_term(a.im, b.im) : Value()};
  if (combines_ == Combines::best) return better(a, b);
  const Op op = combines_ == Combines::max ? Op::max : Op::min;
  return {is_unsigned(dtype_) ? flip_sign(apply(op, flip_sign(a.re), flip_sign(b.re)))
                              : apply(op, a.re, b.re)};
}

Element Reducer::combine(std::span<const Element> terms) const {
  if (terms.size() == 1) return terms.front();
  // Pairs round less than a chain does, but a chain of products needs no additions of its own.
  constexpr size_t kLongestChain = 32;
  const bool chains =
      combines_ == Combines::sum && terms.size() <= kLongestChain && ends_in_product(terms.back().re);
  const size_t cut = chains ? terms.size() - 1 : terms.size() / 2;
  const Element first = combine(terms.first(cut));
  return combine(first, combine(terms.subspan(cut)));
}

Element ranked(Value value, DType from, Value position, bool descending) {
  ir::Builder& ir = value.builder();
  const Type type = integer_like(value.type());
  Value key = is_unsigned(from) ? flip_sign(value) : value;
  if (is_float(value.type())) {
    // A float's bits are its sign and its magnitude. As an integer with that magnitude, -0 ties with 0.
    const Value magnitude = bits_of(value) & greatest(ir, type);
    key = select(compare(Op::less, bits_of(value), ir.integer(type, 0)), -magnitude, magnitude);
  }
  if (descending) key = key ^ ir.integer(type, -1);
  if (is_float(value.type())) key = select(compare(Op::equal, value, value), key, greatest(ir, type));
  return {as_part(convert(key, position.type())), as_part(position)};
}

Value position_of(const Element& ranked) { return convert(bits_of(ranked.im), Type::i64); }

}  // namespace heddle
