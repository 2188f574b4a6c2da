#include "generator/ir/ranges.hpp"

#include <bit>
#include <functional>

#include "generator/support/hardware.hpp"

namespace heddle::ir {
namespace {

using Wide = __int128_t;

/// What an instruction would give if nothing wrapped.
struct Interval {
  Wide least;
  Wide most;
};

constexpr Interval kAnything{Wide{INT64_MIN} - 1, Wide{INT64_MAX} + 1};

/// For a function that is monotonic in each argument.
template <class Compute>
Interval over_corners(Interval a, Interval b, Compute compute) {
  const auto [least, most] = std::minmax<Wide>({compute(a.least, b.least), compute(a.least, b.most),
                                                compute(a.most, b.least), compute(a.most, b.most)});
  return {least, most};
}

Interval hull(Interval a, Interval b) { return {std::min(a.least, b.least), std::max(a.most, b.most)}; }

Interval as_unsigned(Interval a, Type type) {
  return a.least >= 0 ? a : Interval{0, (Wide{1} << 8 * bytes_of(type)) - 1};
}

/// Above the highest bit in which either operand differs from its sign, the result is all sign too.
Interval of_bitwise(Interval a, Interval b) {
  const auto [least, most] = hull(a, b);
  const Wide limit = Wide{1} << std::bit_width(static_cast<std::uint64_t>(std::max(most, ~least)));
  return {least < 0 ? -limit : 0, limit - 1};
}

Interval of_and(Interval a, Interval b) {
  if (a.least < 0 && b.least < 0) return of_bitwise(a, b);
  return {0, std::min(a.least < 0 ? b.most : a.most, b.least < 0 ? a.most : b.most)};
}

/// Knows the selectors that extend one or two bytes: with zeros, or with copies of their sign.
Interval of_permutation(std::int64_t selector, Interval a, Interval b) {
  const auto digit = [&](int k) { return static_cast<int>(selector >> 4 * k & 15); };
  const auto is_zero = [&](int k) {
    const Interval source = (digit(k) & 4) == 0 ? a : b;
    return source.least == 0 && source.most == 0;
  };
  for (const int bytes : {1, 2}) {
    bool zeros = true;
    bool signs = true;
    for (int k = bytes; k < 4; ++k) {
      zeros = zeros && is_zero(k);
      signs = signs && digit(k) == (digit(bytes - 1) | 8);
    }
    const Wide count = Wide{1} << 8 * bytes;
    if (zeros) return {0, count - 1};
    if (signs) return {-count / 2, count / 2 - 1};
  }
  return kAnything;
}

Interval unwrapped(std::span<const Instruction> body, std::span<const Range> known) {
  const Instruction& in = body[known.size()];
  const auto operand = [&](size_t k) {
    return k < in.operands.size() ? Interval{known[in.operands[k]].least, known[in.operands[k]].most}
                                  : kAnything;
  };
  const Interval a = operand(0);
  const Interval b = operand(1);
  const Wide widest_shift = 8 * bytes_of(in.type) - 1;
  const Interval count{std::clamp<Wide>(b.least, 0, widest_shift), std::clamp<Wide>(b.most, 0, widest_shift)};
  const auto shift_right = [](Wide x, Wide y) { return x >> y; };
  switch (in.op) {
    case Op::constant: return {in.immediate, in.immediate};
    case Op::thread: return {0, kMostThreads - 1};
    case Op::block: return {0, INT32_MAX};
    case Op::begin_loop: return {0, std::max<Wide>(a.most - 1, 0)};
    case Op::add: return {a.least + b.least, a.most + b.most};
    case Op::subtract: return {a.least - b.most, a.most - b.least};
    case Op::multiply: return over_corners(a, b, std::multiplies());
    case Op::negate: return {-a.most, -a.least};
    case Op::abs: return {0, std::max(a.most, -a.least)};
    case Op::min: return {std::min(a.least, b.least), std::min(a.most, b.most)};
    case Op::max: return {std::max(a.least, b.least), std::max(a.most, b.most)};
    case Op::quotient:
      return over_corners(as_unsigned(a, in.type), as_unsigned(b, in.type),
                          [](Wide x, Wide y) { return y == 0 ? x : x / y; });
    case Op::remainder: return {0, as_unsigned(b, in.type).most - 1};
    case Op::shift_left: return over_corners(a, count, [](Wide x, Wide y) { return x * (Wide{1} << y); });
    case Op::shift_right: return over_corners(as_unsigned(a, in.type), count, shift_right);
    case Op::shift_right_signed: return over_corners(a, count, shift_right);
    case Op::bit_and: return of_and(a, b);
    case Op::bit_or:
    case Op::bit_xor: return of_bitwise(a, b);
    case Op::permute_bytes: return of_permutation(in.immediate, a, b);
    case Op::select: return hull(b, operand(2));
    case Op::confine: return a;
    case Op::convert:
    case Op::convert_unsigned: {
      const Type from = body[in.operands[0]].type;
      if (is_float(from)) return kAnything;
      return in.op == Op::convert ? a : as_unsigned(a, from);
    }
    default: return kAnything;
  }
}

}  // namespace

Range next_range(std::span<const Instruction> body, std::span<const Range> known) {
  const Type type = body[known.size()].type;
  if (type == Type::boolean) return {0, 1};
  const Range all = type == Type::i32 ? Range{INT32_MIN, INT32_MAX} : Range{INT64_MIN, INT64_MAX};
  if (type != Type::i32 && type != Type::i64) return all;
  const auto [least, most] = unwrapped(body, known);
  if (least < all.least || most > all.most) return all;
  return {static_cast<std::int64_t>(least), static_cast<std::int64_t>(most)};
}

}  // namespace heddle::ir
