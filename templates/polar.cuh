#ifndef HEDDLE_POLAR_CUH
#define HEDDLE_POLAR_CUH
namespace heddle {

// These stand in for hypotf and atan2f, which branch to slow paths for the sake of extreme arguments. Scaling
// by a power of two leaves no argument extreme, and a caller that wants both shares that work.

struct Scaled {
  float x, y;  // The larger magnitude is 0, infinite, or from 2^-23 to 8.
  float larger;
  float unit;  // What the parts were divided by.
};

__device__ __forceinline__ Scaled scaled(float x, float y) {
  const float larger = fmaxf(fabsf(x), fabsf(y));
  const unsigned exponent = __float_as_uint(larger) & 0x7e000000;
  const float factor = __uint_as_float(0x7e800000 - exponent);
  return {x * factor, y * factor, larger * factor, __uint_as_float(exponent | 0x00800000)};
}

#ifdef __CUDACC__
__device__ __forceinline__ float rough_reciprocal(float a) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}

__device__ __forceinline__ float rough_reciprocal_root(float a) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}
#endif

__device__ __forceinline__ float modulus(float x, float y) {
  const Scaled z = scaled(x, y);
  const float square = fmaf(z.x, z.x, z.y * z.y);
  const float inverse = rough_reciprocal_root(square + 0x1p-100f);
  const float rough = square * inverse;
  const float root = fmaf(fmaf(-rough, rough, square), 0.5f * inverse, rough);
  return z.larger > 8 ? z.larger : root * z.unit;
}

__device__ __forceinline__ float argument(float y, float x) {
  const Scaled z = scaled(x, y);
  const float smaller = fminf(fabsf(z.x), fabsf(z.y));
  const float inverse = rough_reciprocal(z.larger);
  const float rough = smaller * inverse;
  // Two zeros or an infinity give a NaN, which fmaxf turns into 0.
  const float t = smaller > 8 ? 1 : fmaxf(fmaf(fmaf(-rough, z.larger, smaller), inverse, rough), 0);
  // The polynomial of least relative error for the arctangent from 0 to 1.
  const float s = t * t;
  float p = 0.0029203598f;
  p = fmaf(p, s, -0.01636652f);
  p = fmaf(p, s, 0.043209426f);
  p = fmaf(p, s, -0.075519934f);
  p = fmaf(p, s, 0.10665893f);
  p = fmaf(p, s, -0.14211024f);
  p = fmaf(p, s, 0.19993769f);
  p = fmaf(p, s, -0.33333153f);
  float angle = fmaf(p * s, t, t);
  if (fabsf(y) > fabsf(x)) angle = 1.5707964f - angle;
  if (__float_as_uint(x) >> 31) angle = 3.1415927f - angle;
  return x != x || y != y ? x + y : copysignf(angle, y);
}

}  // namespace heddle
#endif
