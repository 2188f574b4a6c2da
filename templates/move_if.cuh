#ifndef HEDDLE_MOVE_IF_CUH
#define HEDDLE_MOVE_IF_CUH
namespace heddle {

// condition ? a : b, as a multiplication by 1 that overwrites b only if the condition holds. That runs on
// another unit than a select does, so code that consists of selects goes faster when half of them are these.
__device__ __forceinline__ unsigned move_if(bool condition, unsigned a, unsigned b) {
  asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p mul.lo.u32 %0, %1, %2; }"
      : "+r"(b)
      : "r"(a), "r"(+condition));
  return b;
}

__device__ __forceinline__ float move_if(bool condition, float a, float b) {
  return __uint_as_float(move_if(condition, __float_as_uint(a), __float_as_uint(b)));
}

__device__ __forceinline__ unsigned long long move_if(bool condition, unsigned long long a,
                                                      unsigned long long b) {
  asm("{ .reg .pred p; .reg .b32 a<2>, b<2>; setp.ne.u32 p, %2, 0; mov.b64 {a0, a1}, %1; mov.b64 {b0, b1}, "
      "%0;"
      "  @p mul.lo.u32 b0, a0, %2; @p mul.lo.u32 b1, a1, %2; mov.b64 %0, {b0, b1}; }"
      : "+l"(b)
      : "l"(a), "r"(+condition));
  return b;
}

__device__ __forceinline__ double move_if(bool condition, double a, double b) {
  return __longlong_as_double(move_if(condition, (unsigned long long)__double_as_longlong(a),
                                      (unsigned long long)__double_as_longlong(b)));
}

}  // namespace heddle
#endif
