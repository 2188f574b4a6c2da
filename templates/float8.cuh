#ifndef HEDDLE_FLOAT8_CUH
#define HEDDLE_FLOAT8_CUH
namespace heddle {

// An 8-bit float travels as the low bits of a word. GPUs before sm_89 have no instructions for them.

// Rounds to nearest even, and takes anything above `limit` as that. Every NaN becomes 0x7f.
template <int fraction_bits, int bias>
__device__ __forceinline__ unsigned round_to_float8(float a, float limit) {
  constexpr int kDropped = 23 - fraction_bits;
  constexpr float kLeastNormal = 1.0f / (1 << (bias - 1));
  // Floats of this size are as far apart as the subnormal results, so adding it rounds to one of those.
  constexpr float kRounder = kLeastNormal * (1 << kDropped);
  const float size = fminf(fabsf(a), limit);
  const unsigned bits = __float_as_uint(size) - ((127 - bias) << 23);
  const unsigned normal = (bits + (1 << (kDropped - 1)) - 1 + (bits >> kDropped & 1)) >> kDropped;
  const unsigned subnormal = __float_as_uint(size + kRounder) - __float_as_uint(kRounder);
  return a != a ? 0x7f : (size < kLeastNormal ? subnormal : normal) | (__float_as_uint(a) >> 24 & 0x80);
}

__device__ __forceinline__ unsigned to_float8_e4m3(float a) {
#if __CUDA_ARCH__ >= 890
  unsigned short bits;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(0.0f), "f"(a));
  return bits;
#else
  return round_to_float8<3, 7>(a, 448);
#endif
}

__device__ __forceinline__ unsigned to_float8_e5m2(float a) {
#if __CUDA_ARCH__ >= 890
  unsigned short bits;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(0.0f), "f"(a));
  // The instruction can only saturate. Infinity comes right after the largest number.
  return bits + (fabsf(a) >= 61440);
#else
  return round_to_float8<2, 15>(a, 65536);  // Those are the bits of infinity.
#endif
}

// Rounding to odd on the way through float keeps the second rounding from undoing a broken tie.
__device__ __forceinline__ float round_to_odd(double a) {
  const float truncated = __double2float_rz(a);
  return __uint_as_float(__float_as_uint(truncated) | (truncated != a));
}

__device__ __forceinline__ unsigned to_float8_e4m3(double a) { return to_float8_e4m3(round_to_odd(a)); }
__device__ __forceinline__ unsigned to_float8_e5m2(double a) { return to_float8_e5m2(round_to_odd(a)); }

__device__ __forceinline__ float from_float8_e4m3(unsigned bits) {
#if __CUDA_ARCH__ >= 890
  float a;
  asm("{ .reg .b32 pair; .reg .b16 low, high; cvt.rn.f16x2.e4m3x2 pair, %1; mov.b32 {low, high}, pair;"
      " cvt.f32.f16 %0, low; }"
      : "=f"(a)
      : "h"((unsigned short)bits));
  return a;
#else
  // The fields, moved to a float's places, are 2^120 too small.
  const float a = __uint_as_float((bits & 0x80) << 24 | (bits & 0x7f) << 20) * 0x1p120f;
  return (bits & 0x7f) == 0x7f ? __uint_as_float(0x7fffffff) : a;
#endif
}

}  // namespace heddle
#endif
