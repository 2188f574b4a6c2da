#ifndef HEDDLE_FLOORED_CUH
#define HEDDLE_FLOORED_CUH
namespace heddle {

// Python's // and %. An integer divisor of 0 gives 0, and floats behave as in numpy.
__device__ __forceinline__ unsigned long long floor_divide(long long a, long long b) {
  if (b == 0) return 0;
  if (b == -1) return 0 - (unsigned long long)a;
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

__device__ __forceinline__ unsigned long long floor_modulo(long long a, long long b) {
  if (b == 0 || b == -1) return 0;
  const long long rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class Float>
__device__ __forceinline__ Float floor_divide(Float a, Float b) {
  if (b == 0) return a / b;
  const Float rest = fmod(a, b);
  Float whole = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) whole -= 1;
  if (whole == 0) return copysign(Float(0), a / b);
  const Float below = floor(whole);
  return whole - below > Float(0.5) ? below + 1 : below;
}

template <class Float>
__device__ __forceinline__ Float floor_modulo(Float a, Float b) {
  const Float rest = fmod(a, b);
  if (rest == 0) return copysign(Float(0), b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

}  // namespace heddle
#endif
