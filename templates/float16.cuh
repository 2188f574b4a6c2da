#ifndef HEDDLE_FLOAT16_CUH
#define HEDDLE_FLOAT16_CUH
namespace heddle {

// A float16 travels as the low bits of a word.
__device__ __forceinline__ unsigned to_float16(float a) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(a));
  return bits;
}

__device__ __forceinline__ unsigned to_float16(double a) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(a));
  return bits;
}

__device__ __forceinline__ float from_float16(unsigned bits) {
  float a;
  asm("cvt.f32.f16 %0, %1;" : "=f"(a) : "h"((unsigned short)bits));
  return a;
}

}  // namespace heddle
#endif
