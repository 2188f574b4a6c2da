#ifndef HEDDLE_PREFETCH_CUH
#define HEDDLE_PREFETCH_CUH
namespace heddle {

// Asks for these bytes to be brought into L2. Older GPUs ignore it.
__device__ __forceinline__ void prefetch(const void* p, unsigned bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(p), "r"(bytes) : "memory");
#endif
}

}  // namespace heddle
#endif
