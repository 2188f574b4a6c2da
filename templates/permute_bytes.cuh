#ifndef HEDDLE_PERMUTE_BYTES_CUH
#define HEDDLE_PERMUTE_BYTES_CUH
namespace heddle {

// __byte_perm, except that a selector digit of 8 or more copies its byte's sign.
__device__ __forceinline__ unsigned permute_bytes(unsigned a, unsigned b, unsigned selector) {
  unsigned result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(selector));
  return result;
}

}  // namespace heddle
#endif
