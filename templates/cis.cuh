#ifndef HEDDLE_CIS_CUH
#define HEDDLE_CIS_CUH
namespace heddle {

// CUDA's own sin and cos keep an array in local memory for the sake of large arguments. These do not.

// An angle of quarters * pi / 2 + rest, where |rest| is about pi / 4 at most.
template <class Float>
struct Angle {
  Float rest;
  int quarters;
};

// Multiplies a's significand by the 192 bits of 2 / pi that matter at its exponent (Payne and Hanek, 1983).
inline __device__ __noinline__ Angle<double> reduce_large(double a) {
  using Word = unsigned long long;
  static const Word two_over_pi[] = {
      0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
      0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
      0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  const Word bits = __double_as_longlong(a);
  const int exponent = int(bits >> 52 & 2047);
  if (exponent == 2047) return {a - a, 0};
  const Word significand = (bits << 12 >> 12) | Word(1) << 52;
  const int first = exponent - 1075 + 62;
  const Word* words = two_over_pi + first / 64;
  const auto window = [=](int k) { return words[k] << first % 64 | words[k + 1] >> 1 >> (63 - first % 64); };

  const Word carried = __umul64hi(significand, window(2));
  const Word low = significand * window(1) + carried;
  const Word high = significand * window(0) + __umul64hi(significand, window(1)) + (low < carried);
  const Word quarters = (high + (Word(1) << 61)) >> 62;
  const long long fraction = high - (quarters << 62) + (low >> 63);
  const double rest = fma(double((long long)low), 0x1p-64, double(fraction)) * (0x1p-62 * 1.5707963267948966);
  return a < 0 ? Angle<double>{-rest, -int(quarters)} : Angle<double>{rest, int(quarters)};
}

// Subtracts a multiple of pi / 2, which is given in three parts (Cody and Waite, 1980).
template <class Float>
__device__ __forceinline__ Angle<Float> reduce(Float a, Float limit, Float high, Float middle, Float low) {
  if (fabs(a) >= limit) {
    const Angle<double> large = reduce_large(a);
    return {Float(large.rest), large.quarters};
  }
  const Float n = rint(a * Float(0.6366197723675814));
  return {fma(-n, low, fma(-n, middle, fma(-n, high, a))), int(n)};
}

// The Taylor series (-1)^(n / 2) / n! + ... in z = rest^2, up to the term for `last`.
template <int n, int last, class Float>
__device__ __forceinline__ Float series(Float z, double coefficient) {
  if constexpr (n + 2 > last) {
    return Float(coefficient);
  } else {
    return fma(series<n + 2, last>(z, -coefficient / ((n + 1) * (n + 2))), z, Float(coefficient));
  }
}

template <class Pair, int last, class Float>
__device__ __forceinline__ Pair turn(Angle<Float> angle) {
  const Float z = angle.rest * angle.rest;
  const Float c = series<0, last>(z, 1);
  const Float s = angle.rest * fma(series<3, last>(z, -1.0 / 6), z, Float(1));
  const Pair p = angle.quarters & 1 ? Pair{-s, c} : Pair{c, s};
  return angle.quarters & 2 ? Pair{-p.x, -p.y} : p;
}

// The cosine and the sine.
__device__ __forceinline__ float2 cis(float a) {
  return turn<float2, 10>(reduce(a, 1e5f, 1.5707964f, -4.371139e-8f, -1.7151245e-15f));
}

__device__ __forceinline__ double2 cis(double a) {
  return turn<double2, 17>(
      reduce(a, 1e9, 1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33));
}

// The same in single precision, with as few double-precision instructions as the reduction allows.
__device__ __forceinline__ float2 narrow_cis(double a) {
  constexpr double kRounder = 0x1.8p52;
  const double shifted = fma(a, 0.6366197723675814, kRounder);
  const double n = shifted - kRounder;
  Angle<double> angle{fma(-n, 6.123233995736766e-17, fma(-n, 1.5707963267948966, a)),
                      __double2loint(shifted)};
  if ((__double2hiint(a) >> 20 & 2047) > 1023 + 40) angle = reduce_large(a);
  return turn<float2, 10>(Angle<float>{float(angle.rest), angle.quarters});
}

}  // namespace heddle
#endif
