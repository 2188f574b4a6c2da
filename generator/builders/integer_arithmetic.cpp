#include "generator/builders/integer_arithmetic.hpp"

#include <bit>

#include "generator/support/check.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using Kind = spec::Expression::Kind;

bool lies_within(Value integer, int64_t least, int64_t most) {
  const Range range = integer.range();
  return range.least >= least && range.most <= most;
}

bool fits_int32(Value integer) { return lies_within(integer, INT32_MIN, INT32_MAX); }
bool fits_uint32(Value integer) { return lies_within(integer, 0, UINT32_MAX); }

Value low_word_of(Value integer) {
  const Op op = integer.instruction().op;
  const bool was_widened =
      (op == Op::convert || op == Op::convert_unsigned) && integer.operand(0).type() == Type::i32;
  return was_widened && integer.type() == Type::i64 ? integer.operand(0) : convert(integer, Type::i32);
}

Value sign_extended(Value integer) { return convert(integer, Type::i64); }

Value zero_extended(Value word) {
  if (word.range().least >= 0) return sign_extended(word);
  return word.builder().add(Op::convert_unsigned, Type::i64, {word});
}

/// `compute` must give a low word that depends only on the low words of its arguments.
template <class Compute>
Value wrapping(Value a, Value b, Compute compute) {
  const Value wide = compute(a, b);
  if (!fits_int32(wide) && !fits_uint32(wide)) return wide;
  const Value word = compute(low_word_of(a), low_word_of(b));
  return fits_int32(wide) ? sign_extended(word) : zero_extended(word);
}

Value extremum(Op op, Value a, Value b) {
  const auto [x, y] = narrowed(a, b);
  return sign_extended(apply(op, x, y));
}

/// Whether the count is from 0 to below `bits`.
Value is_shift_within(Value count, int bits) {
  if (lies_within(count, 0, bits - 1)) return count.builder().boolean(true);
  count = narrowed(count);
  return compare(Op::equal, count & count.like(-bits), count.like(0));
}

/// An i32 that is the count where that is within `bits`, and otherwise the largest such count.
Value clamped_shift(Value count, int bits) {
  const Value word = low_word_of(count);
  return select(is_shift_within(count, bits), word, word.like(bits - 1));
}

/// A count that is negative or too large shifts every bit out.
Value logical_shift(Op op, Value a, Value count) {
  const int bits = 8 * ir::bytes_of(a.type());
  return select(is_shift_within(count, bits), apply(op, a, clamped_shift(count, bits)), a.like(0));
}

Value shifted_left(Value a, Value count) {
  return wrapping(a, a, [&](Value x, Value) { return logical_shift(Op::shift_left, x, count); });
}

Value shifted_right(Value a, Value count) {
  if (!fits_int32(a) && fits_uint32(a))
    return zero_extended(logical_shift(Op::shift_right, low_word_of(a), count));
  a = narrowed(a);
  return sign_extended(apply(Op::shift_right_signed, a, clamped_shift(count, 8 * ir::bytes_of(a.type()))));
}

/// Python's `//` or `%` for a positive constant divisor. Of a negative a, a // b is ~(~a // b).
Value floored_by_constant(Kind kind, Value a, Value divisor) {
  const auto number = static_cast<uint64_t>(divisor.range().least);
  if (std::has_single_bit(number)) {
    if (kind == Kind::floor_divide) return shifted_right(a, a.like(std::countr_zero(number)));
    return wrapping(a, a.builder().integer(Type::i64, static_cast<int64_t>(number - 1)), std::bit_and());
  }
  const Op op = kind == Kind::floor_divide ? Op::quotient : Op::remainder;
  if (fits_uint32(a) && fits_int32(divisor))
    return zero_extended(apply(op, low_word_of(a), low_word_of(divisor)));
  if (a.range().least >= 0) return apply(op, a, divisor);
  const auto [x, y] = narrowed(a, divisor);
  const Value sign =
      apply(Op::shift_right_signed, x, x.builder().integer(Type::i32, 8 * ir::bytes_of(x.type()) - 1));
  const Value mirrored = apply(op, x ^ sign, y) ^ sign;
  return sign_extended(op == Op::quotient ? mirrored : mirrored + (sign & y));
}

Value compute_integer(Kind kind, const ir::Values& x) {
  const Value a = x.front();
  const Value b = x.back();
  switch (kind) {
    case Kind::negate: return wrapping(a, a, [](Value v, Value) { return -v; });
    case Kind::add: return wrapping(a, b, std::plus());
    case Kind::subtract: return wrapping(a, b, std::minus());
    case Kind::multiply: return wrapping(a, b, std::multiplies());
    case Kind::invert: return wrapping(a.like(-1), a, std::minus());
    case Kind::bit_and: return wrapping(a, b, std::bit_and());
    case Kind::bit_or: return wrapping(a, b, std::bit_or());
    case Kind::bit_xor: return wrapping(a, b, std::bit_xor());
    case Kind::shift_left: return shifted_left(a, b);
    case Kind::shift_right: return shifted_right(a, b);
    case Kind::floor_divide:
    case Kind::modulo:
      if (b.number() > 0) return floored_by_constant(kind, a, b);
      return apply(kind == Kind::modulo ? Op::floor_modulo : Op::floor_divide, a, b);
    case Kind::abs: return fits_int32(a) ? zero_extended(apply(Op::abs, low_word_of(a))) : apply(Op::abs, a);
    case Kind::round: return a;
    case Kind::sign: return compute_integer(Kind::clip, {a, a.like(-1), a.like(1)});
    case Kind::min: return extremum(Op::min, a, b);
    case Kind::max: return extremum(Op::max, a, b);
    case Kind::clip: return extremum(Op::min, extremum(Op::max, a, x[1]), x[2]);
    default: throw Error(ErrorKind::internal, "an operation with an integer result has no integer form");
  }
}

}  // namespace

Value integer_operation(Kind kind, const ir::Values& arguments) {
  const Value result = compute_integer(kind, arguments);
  const Range range = result.range();
  return range.least == range.most ? result.builder().integer(Type::i64, range.least) : result;
}

Value narrowed(Value integer) {
  return integer.type() == Type::i64 && fits_int32(integer) ? low_word_of(integer) : integer;
}

std::pair<Value, Value> narrowed(Value a, Value b) {
  if (a.type() != Type::i64 || !fits_int32(a) || !fits_int32(b)) return {a, b};
  return {low_word_of(a), low_word_of(b)};
}

Value integer_to_float(Value integer, Type type) {
  if (integer.number() || fits_int32(integer) || !fits_uint32(integer))
    return convert(narrowed(integer), type);
  return integer.builder().add(Op::convert_unsigned, type, {low_word_of(integer)});
}

}  // namespace heddle
