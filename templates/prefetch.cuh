#ifndef HEDDLE_PREFETCH_CUH
#define HEDDLE_PREFETCH_CUH
namespace heddle {

// Asks for these bytes to be brought into L2. Older GPUs ignore it.
__device__ __forceinline__ void prefetch(const void* p, unsigned bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(p), "r"(bytes) : "memory");
#endif
}

__device__ __forceinline__ void prefetch_line(const void* p) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(p) : "memory");
}

}  // namespace heddle
#endif
