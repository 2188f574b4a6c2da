#ifndef HEDDLE_BFLOAT16_CUH
#define HEDDLE_BFLOAT16_CUH
namespace heddle {

// A bfloat16 travels as the low bits of a word.
__device__ __forceinline__ unsigned to_bfloat16(float a) {
#if __CUDA_ARCH__ >= 800
  unsigned short bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(a));
  return bits;
#else
  const unsigned bits = __float_as_uint(a);
  return a != a ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

// Rounding to odd on the way through float keeps the second rounding from undoing a broken tie.
__device__ __forceinline__ unsigned to_bfloat16(double a) {
  const float truncated = __double2float_rz(a);
  return to_bfloat16(__uint_as_float(__float_as_uint(truncated) | (truncated != a)));
}

}  // namespace heddle
#endif
