#include "runtime/simulator/arithmetic.hpp"

#include <type_traits>

#include "runtime/simulator/scalar.hpp"

namespace heddle::sim {
namespace {

using ir::Op;
using ir::Type;
using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;

/// A count that is plainly a multiple of the warp lets the compiler vectorise with no remainder loop.
template <class Result, class Compute>
[[gnu::always_inline]] inline void fill(void* __restrict result, int warps, Compute compute) {
  const int threads = warps * kWarp;
  for (int t = 0; t < threads; ++t) static_cast<Result*>(result)[t] = static_cast<Result>(compute(t));
}

template <class T>
T at(const void* column, int thread) {
  return static_cast<const T*>(column)[thread];
}

// These turn a lambda that captures nothing into the loop that applies it.

template <class Result, class A = Result, class F>
ColumnFunction unary(F /*compute*/) {
  return [](const Columns& x) {
    fill<Result>(x.result, x.warps, [a = x.a](int t) { return F{}(at<A>(a, t)); });
  };
}

template <class Result, class A = Result, class B = A, class F>
ColumnFunction binary(F /*compute*/) {
  return [](const Columns& x) {
    fill<Result>(x.result, x.warps, [a = x.a, b = x.b](int t) { return F{}(at<A>(a, t), at<B>(b, t)); });
  };
}

template <class Bits>
void broadcast(const Columns& x) {
  fill<Bits>(x.result, x.warps, [bits = x.immediate](int) { return bits; });
}

void number_threads(const Columns& x) {
  fill<i32>(x.result, x.warps, [](int t) { return t; });
}

template <class Bits>
void select(const Columns& x) {
  fill<Bits>(x.result, x.warps, [x](int t) {
    const Bits mask = Bits{0} - at<u32>(x.a, t);
    return (at<Bits>(x.b, t) & mask) | (at<Bits>(x.c, t) & ~mask);
  });
}

template <class Offset>
void advance(const Columns& x) {
  fill<u64>(x.result, x.warps,
            [x](int t) { return at<u64>(x.a, t) + static_cast<u64>(at<Offset>(x.b, t)) * x.immediate; });
}

void permute_bytes(const Columns& x) {
  fill<u32>(x.result, x.warps,
            [x](int t) { return scalar::permute_bytes(at<u32>(x.a, t), at<u32>(x.b, t), x.immediate); });
}

template <class Float>
[[gnu::always_inline]] inline void fuse(const Columns& x) {
  auto* __restrict result = static_cast<Float*>(x.result);
  const Columns in = x;
  for (int t = 0; t < in.warps * kWarp; ++t) {
    result[t] = std::fma(at<Float>(in.a, t), at<Float>(in.b, t), at<Float>(in.c, t));
  }
}

#ifdef __x86_64__
template <class Float>
[[gnu::target("fma")]] void fuse_in_hardware(const Columns& x) {
  fuse<Float>(x);
}
#endif

// Chosen by hand: the resolver behind `target_clones` runs before ThreadSanitizer is ready.
template <class Float>
ColumnFunction fused_multiply_add() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma")) return fuse_in_hardware<Float>;
#endif
  return [](const Columns& x) { fuse<Float>(x); };
}

ColumnFunction bitwise(Op op, auto zero) {
  using U = decltype(zero);
  switch (op) {
    case Op::bit_and: return binary<U>([](U a, U b) { return a & b; });
    case Op::bit_or: return binary<U>([](U a, U b) { return a | b; });
    case Op::bit_xor: return binary<U>([](U a, U b) { return a ^ b; });
    default: return nullptr;
  }
}

template <class S>
ColumnFunction integer_arithmetic(Op op) {
  using U = std::make_unsigned_t<S>;
  using Double = std::conditional_t<sizeof(S) == 4, u64, __uint128_t>;
  static constexpr u32 kBits = 8 * sizeof(S);
  switch (op) {
    case Op::add: return binary<U>([](U a, U b) { return a + b; });
    case Op::subtract: return binary<U>([](U a, U b) { return a - b; });
    case Op::multiply: return binary<U>([](U a, U b) { return a * b; });
    case Op::negate: return unary<U>([](U a) { return 0 - a; });
    case Op::abs: return unary<U>([](U a) { return static_cast<S>(a) < 0 ? 0 - a : a; });
    case Op::min: return binary<S>([](S a, S b) { return a < b ? a : b; });
    case Op::max: return binary<S>([](S a, S b) { return a > b ? a : b; });
    case Op::quotient: return binary<U>([](U a, U b) { return b == 0 ? 0 : a / b; });
    case Op::remainder: return binary<U>([](U a, U b) { return b == 0 ? 0 : a % b; });
    case Op::multiply_high: return binary<U>([](U a, U b) { return Double{a} * b >> kBits; });
    case Op::shift_left: return binary<U, U, u32>([](U a, u32 b) { return a << b % kBits; });
    case Op::shift_right: return binary<U, U, u32>([](U a, u32 b) { return a >> b % kBits; });
    case Op::shift_right_signed: return binary<S, S, u32>([](S a, u32 b) { return a >> b % kBits; });
    default: return bitwise(op, U{});
  }
}

template <class T>
ColumnFunction floored(Op op) {
  if (op == Op::floor_divide) return binary<T>([](T a, T b) { return scalar::floor_divide(a, b); });
  return binary<T>([](T a, T b) { return scalar::floor_modulo(a, b); });
}

/// Goes by long double, since the C library reduces huge doubles less exactly than the GPU does.
template <class Result, class Angle>
ColumnFunction sine(Op op) {
  if (op == Op::sin)
    return unary<Result, Angle>([](Angle a) { return std::sin(static_cast<long double>(a)); });
  return unary<Result, Angle>([](Angle a) { return std::cos(static_cast<long double>(a)); });
}

template <class F>
ColumnFunction float_arithmetic(Op op) {
  switch (op) {
    case Op::add: return binary<F>([](F a, F b) { return a + b; });
    case Op::subtract: return binary<F>([](F a, F b) { return a - b; });
    case Op::multiply: return binary<F>([](F a, F b) { return a * b; });
    case Op::divide: return binary<F>([](F a, F b) { return a / b; });
    case Op::fma: return fused_multiply_add<F>();
    case Op::negate: return unary<F>([](F a) { return -a; });
    case Op::abs: return unary<F>([](F a) { return std::abs(a); });
    case Op::min: return binary<F>([](F a, F b) { return a < b || std::isnan(a) ? a : b; });
    case Op::max: return binary<F>([](F a, F b) { return a > b || std::isnan(a) ? a : b; });
    case Op::floor_divide:
    case Op::floor_modulo: return floored<F>(op);
    case Op::copy_sign: return binary<F>([](F a, F b) { return std::copysign(a, b); });
    case Op::sqrt: return unary<F>([](F a) { return std::sqrt(a); });
    case Op::floor: return unary<F>([](F a) { return std::floor(a); });
    case Op::ceil: return unary<F>([](F a) { return std::ceil(a); });
    case Op::round: return unary<F>([](F a) { return std::nearbyint(a); });
    case Op::exp: return unary<F>([](F a) { return std::exp(a); });
    case Op::expm1: return unary<F>([](F a) { return std::expm1(a); });
    case Op::log: return unary<F>([](F a) { return std::log(a); });
    case Op::log2: return unary<F>([](F a) { return std::log2(a); });
    case Op::log10: return unary<F>([](F a) { return std::log10(a); });
    case Op::log1p: return unary<F>([](F a) { return std::log1p(a); });
    case Op::tanh: return unary<F>([](F a) { return std::tanh(a); });
    case Op::erf: return unary<F>([](F a) { return std::erf(a); });
    case Op::erfc: return unary<F>([](F a) { return std::erfc(a); });
    case Op::sin:
    case Op::cos: return sine<F, F>(op);
    case Op::pow: return binary<F>([](F a, F b) { return std::pow(a, b); });
    case Op::atan2: return binary<F>([](F a, F b) { return std::atan2(a, b); });
    case Op::hypot: return binary<F>([](F a, F b) { return std::hypot(a, b); });
    default: return nullptr;
  }
}

/// Calls `visit` with a zero of the C++ type that stands for `type`.
template <class I32, class I64, class Visit>
ColumnFunction with_type(Type type, Visit visit) {
  switch (type) {
    case Type::boolean:
    case Type::i32: return visit(I32{});
    case Type::i64: return visit(I64{});
    case Type::f32: return visit(float{});
    case Type::f64: return visit(double{});
    default: return nullptr;
  }
}

ColumnFunction comparison(Op op, Type operand) {
  return with_type<i32, i64>(operand, [op]<class T>(T) {
    switch (op) {
      case Op::less: return binary<i32, T>([](T a, T b) { return a < b; });
      case Op::less_equal: return binary<i32, T>([](T a, T b) { return a <= b; });
      case Op::equal: return binary<i32, T>([](T a, T b) { return a == b; });
      default: return binary<i32, T>([](T a, T b) { return a != b; });
    }
  });
}

template <class To, class From>
ColumnFunction conversion() {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return unary<To, From>([](From a) { return scalar::saturate<To>(a); });
  } else {
    return unary<To, From>([](From a) { return a; });
  }
}

template <class I32, class I64>
ColumnFunction conversion(Type result, Type operand) {
  return with_type<I32, I64>(operand, [result]<class From>(From) {
    if (result == Type::boolean) return unary<i32, From>([](From a) { return a != 0; });
    return with_type<I32, I64>(result, []<class To>(To) { return conversion<To, From>(); });
  });
}

template <DType kNarrow>
ColumnFunction narrowing(Type operand) {
  const auto round = [](double a) { return scalar::to_narrow_float(a, format_of(kNarrow)); };
  return is_wide(operand) ? unary<u32, double>(round) : unary<u32, float>(round);
}

template <DType kNarrow>
ColumnFunction widening() {
  return unary<float, u32>([](u32 a) { return scalar::from_narrow_float(a, format_of(kNarrow)); });
}

ColumnFunction arithmetic(Op op, Type type) {
  switch (type) {
    case Type::boolean: return bitwise(op, u32{});
    case Type::i32: return op == Op::permute_bytes ? permute_bytes : integer_arithmetic<i32>(op);
    case Type::i64:
      return op == Op::floor_divide || op == Op::floor_modulo ? floored<i64>(op)
                                                              : integer_arithmetic<i64>(op);
    case Type::f32: return float_arithmetic<float>(op);
    case Type::f64: return float_arithmetic<double>(op);
    default: return nullptr;
  }
}

}  // namespace

ColumnFunction column_function(Op op, Type result, Type operand) {
  const bool wide = is_wide(result);
  switch (op) {
    case Op::constant: return wide ? broadcast<u64> : broadcast<u32>;
    case Op::thread: return number_threads;
    case Op::select: return wide ? select<u64> : select<u32>;
    case Op::advance: return is_wide(operand) ? advance<i64> : advance<i32>;
    case Op::less:
    case Op::less_equal:
    case Op::equal:
    case Op::not_equal: return comparison(op, operand);
    case Op::convert: return conversion<i32, i64>(result, operand);
    case Op::convert_unsigned: return conversion<u32, u64>(result, operand);
    case Op::sin:
    case Op::cos:
      return result == Type::f32 && operand == Type::f64 ? sine<float, double>(op) : arithmetic(op, result);
    case Op::confine:
    case Op::bitcast: return wide ? conversion<u64, u64>() : conversion<u32, u32>();
    case Op::to_float16: return narrowing<DType::float16>(operand);
    case Op::to_bfloat16: return narrowing<DType::bfloat16>(operand);
    case Op::to_float8_e4m3: return narrowing<DType::float8_e4m3fn>(operand);
    case Op::to_float8_e5m2: return narrowing<DType::float8_e5m2>(operand);
    case Op::from_float16: return widening<DType::float16>();
    case Op::from_float8_e4m3: return widening<DType::float8_e4m3fn>();
    case Op::low_word: return conversion<u32, u64>();
    case Op::high_word: return unary<u32, u64>([](u64 a) { return a >> 32; });
    case Op::join_words: return binary<u64, u32>([](u32 a, u32 b) { return u64{b} << 32 | a; });
    default: return arithmetic(op, result);
  }
}

}  // namespace heddle::sim
