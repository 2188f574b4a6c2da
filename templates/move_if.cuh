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

}  // namespace heddle
#endif
