#ifndef HEDDLE_RELAY_CUH
#define HEDDLE_RELAY_CUH
namespace heddle {

// Adds 1, after all that the block has read and written before its last barrier.
__device__ __forceinline__ void signal(unsigned* counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(counter) : "memory");
}

// Afterwards the block may read what the signalling blocks wrote, and overwrite what they read.
__device__ __forceinline__ void await(const unsigned* counter, unsigned count) {
  for (unsigned seen = 0; seen < count;) {
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
  }
}

}  // namespace heddle
#endif
