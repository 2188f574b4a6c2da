#include "generator/builders/element.hpp"

#include <algorithm>
#include <bit>

#include "generator/builders/integer_arithmetic.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

constexpr int kReplicateSign = 8;

/// A byte of a word, or with `kReplicateSign` added, its sign.
struct Byte {
  Value word;
  int position;
};

Byte origin_of(Byte byte) {
  while (byte.word.instruction().op == Op::permute_bytes) {
    const auto choice = static_cast<int>(byte.word.instruction().immediate >> (4 * (byte.position & 3))) & 15;
    byte = {byte.word.operand((choice >> 2) & 1), (choice & 3) | ((choice | byte.position) & kReplicateSign)};
  }
  return byte;
}

/// The word whose low bytes are these.
Value gather(std::vector<Byte> bytes) {
  std::vector<Value> words;
  int64_t selector = 0;
  bool unmoved = true;
  for (int i = 0; i < std::ssize(bytes); ++i) {
    bytes[i] = origin_of(bytes[i]);
    const auto source = std::ranges::find(words, bytes[i].word) - words.begin();
    if (source == std::ssize(words)) words.push_back(bytes[i].word);
    selector |= (bytes[i].position + 4 * source) << (4 * i);
    unmoved = unmoved && source == 0 && bytes[i].position == i;
  }
  if (unmoved) return words.front();
  ir::Builder& ir = words.front().builder();
  if (words.size() <= 2) return ir.add(Op::permute_bytes, Type::i32, {words.front(), words.back()}, selector);
  const Value low = gather({bytes.begin(), bytes.begin() + 2});
  const Value high = gather({bytes.begin() + 2, bytes.end()});
  return ir.add(Op::permute_bytes, Type::i32, {low, high}, 0x5410);
}

/// An integer of up to 32 bits, with all of its word defined.
Value extend_in_word(Value value, DType dtype) {
  const int bytes = bytes_of(dtype);
  if (bytes >= 4) return value;
  const Byte filler = is_unsigned(dtype) ? Byte{value.like(0), 0} : Byte{value, bytes - 1 + kReplicateSign};
  const Value word = gather({{value, 0}, bytes == 2 ? Byte{value, 1} : filler, filler, filler});
  return dtype == DType::boolean ? apply(Op::min, word, word.like(1)) : word;
}

Value convert_as(DType integer_type, Value value, Type to) {
  if (integer_type == DType::int64 && is_float(to)) return integer_to_float(value, to);
  if (value.type() == to || !is_unsigned(integer_type) || bytes_of(integer_type) < 4)
    return convert(value, to);
  return value.builder().add(Op::convert_unsigned, to, {value});
}

/// As far as an i64 can say.
Range limits_of(DType dtype) {
  const int bits = std::min(8 * bytes_of(dtype) - (is_unsigned(dtype) ? 0 : 1), 63);
  const auto most = static_cast<int64_t>((uint64_t{1} << bits) - 1);
  return {is_unsigned(dtype) ? 0 : -most - 1, most};
}

Value saturate(Value value, DType from, DType to) {
  ir::Builder& ir = value.builder();
  value = widen_integer(value, from);
  if (from == DType::uint64) {
    value = select(compare(Op::less, value, value.like(0)), ir.integer(Type::i64, INT64_MAX), value);
  }
  const Range have = value.range();
  const Range want = limits_of(to);
  if (register_type(to) == Type::i32) value = narrowed(value);
  if (have.least < want.least) value = apply(Op::max, value, ir.integer(value.type(), want.least));
  if (have.most > want.most) value = apply(Op::min, value, ir.integer(value.type(), want.most));
  return convert(value, register_type(to));
}

/// A 64-bit integer as an f64 that a second rounding cannot get wrong: bits that do not fit leave a sticky
/// bit.
Value to_double_rounding_to_odd(Value value, DType from) {
  constexpr double kDropped = 0x7FF;
  const Value low = value & value.like(kDropped);
  const Value sticky = (value - low) | ((low + value.like(kDropped)) & value.like(kDropped + 1));
  const Value nearest = convert_as(from, value, Type::f64);
  const Value is_exact = compare(Op::less, apply(Op::abs, nearest), nearest.like(0x1p53));
  return select(is_exact, nearest, convert_as(from, sticky, Type::f64));
}

/// Exactly, as an f32 or f64. A bfloat16 is the upper half of a float32, and an e5m2 that of a float16.
Value float_value(Value value, DType from) {
  ir::Builder& ir = value.builder();
  switch (from) {
    case DType::float16: return ir.add(Op::from_float16, Type::f32, {value});
    case DType::float8_e4m3fn: return ir.add(Op::from_float8_e4m3, Type::f32, {value});
    case DType::float8_e5m2: return float_value(gather({{value.like(0), 0}, {value, 0}}), DType::float16);
    case DType::bfloat16: {
      const Value zero = value.like(0);
      return bitcast(gather({{zero, 0}, {zero, 0}, {value, 0}, {value, 1}}), Type::f32);
    }
    default: return value;
  }
}

/// An f32 or f64 that rounds to a narrow float as the integer itself would.
Value float_to_round(Value integer, DType from) {
  if (from == DType::int64 && narrowed(integer) != integer)
    return float_to_round(narrowed(integer), DType::int32);
  if (bytes_of(from) == 8) return to_double_rounding_to_odd(integer, from);
  const Value word = extend_in_word(integer, from);
  const Range range = word.range();
  const bool fits_f32 = range.least >= (is_unsigned(from) ? 0 : -(1 << 24)) && range.most <= 1 << 24;
  return convert_as(from, word, fits_f32 ? Type::f32 : Type::f64);
}

Op rounding_to(DType narrow_float) {
  switch (narrow_float) {
    case DType::float16: return Op::to_float16;
    case DType::bfloat16: return Op::to_bfloat16;
    case DType::float8_e4m3fn: return Op::to_float8_e4m3;
    default: return Op::to_float8_e5m2;
  }
}

Value cast_part(Value value, DType from, DType to) {
  if (from == to) return value;
  if (to == DType::boolean) {
    const Value number = is_integer(from) ? narrowed(extend_in_word(value, from)) : float_value(value, from);
    return convert(compare(Op::not_equal, number, number.like(0)), Type::i32);
  }
  if (is_integer(from) && is_integer(to)) return saturate(value, from, to);
  if (is_integer(to)) {
    if (bytes_of(to) >= 4) return convert_as(to, float_value(value, from), register_type(to));
    return saturate(convert(float_value(value, from), Type::i32), DType::int32, to);
  }
  if (bytes_of(to) >= 4) {
    return is_integer(from) ? convert_as(from, extend_in_word(value, from), register_type(to))
                            : convert(float_value(value, from), register_type(to));
  }
  value = is_integer(from) ? float_to_round(value, from) : float_value(value, from);
  return value.builder().add(rounding_to(to), Type::i32, {value});
}

}  // namespace

Type register_type(DType dtype) {
  switch (component_of(dtype)) {
    case DType::float32: return Type::f32;
    case DType::float64: return Type::f64;
    default: return bytes_of(dtype) == 8 ? Type::i64 : Type::i32;
  }
}

Element element_from_bits(ir::Builder& ir, DType dtype, uint64_t bits) {
  const Type type = register_type(dtype);
  const Value re = !is_float(type)     ? ir.integer(type, static_cast<int64_t>(bits))
                   : type == Type::f32 ? ir.real(type, std::bit_cast<float>(static_cast<uint32_t>(bits)))
                                       : ir.real(type, std::bit_cast<double>(bits));
  return {re, is_complex(dtype) ? re.like(0) : Value()};
}

Element cast(const Element& element, DType from, DType to) {
  const Value re = cast_part(element.re, component_of(from), component_of(to));
  if (!is_complex(to)) return {re};
  return {re, is_complex(from) ? cast_part(element.im, component_of(from), component_of(to)) : re.like(0)};
}

Value widen_integer(Value value, DType dtype) {
  return convert_as(dtype, extend_in_word(value, dtype), Type::i64);
}

Element operator+(const Element& a, const Element& b) {
  if (a.im && b.im) return {a.re + b.re, a.im + b.im};
  return {a.re + b.re, a.im ? a.im : b.im};
}

Element operator*(const Element& a, const Element& b) {
  if (!b.im) return {a.re * b.re, a.im ? a.im * b.re : Value()};
  if (!a.im) return b * a;
  return {fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re)};
}

Element conj(const Element& a) { return {a.re, a.im ? -a.im : Value()}; }

Element select(Value condition, const Element& a, const Element& b) {
  return {select(condition, a.re, b.re), a.im ? select(condition, a.im, b.im) : Value()};
}

Value unpack(Value word, int bytes, int position) {
  std::vector<Byte> parts;
  for (int i = 0; i < bytes; ++i) parts.push_back({word, position * bytes + i});
  return gather(parts);
}

Value pack(std::span<const Value> elements, int bytes) {
  std::vector<Byte> parts;
  for (const Value element : elements) {
    for (int i = 0; i < bytes; ++i) parts.push_back({element, i});
  }
  return gather(parts);
}

}  // namespace heddle
