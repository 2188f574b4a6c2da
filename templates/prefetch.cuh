#ifndef HEDDLE_PREFETCH_CUH
#define HEDDLE_PREFETCH_CUH
namespace heddle {

// Asks for these bytes to be brought into L2. Older GPUs ignore it.
__device__ __forceinline__ void prefetch(const void* p, unsigned bytes) {
#if __CUDA_ARCH__ >= 900
  // A bulk request takes a turn for each lane, while a warp asks for 32 short rows at once.
  if (bytes <= 256) {
#pragma unroll
    for (unsigned done = 0; done < 256; done += 64) {
      if (done < bytes) asm volatile("prefetch.global.L2 [%0];" : : "l"((const char*)p + done));
    }
    return;
  }
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(p), "r"(bytes) : "memory");
#endif
}

}  // namespace heddle
#endif
