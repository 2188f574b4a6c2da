#ifndef HEDDLE_RELAY_CUH
#define HEDDLE_RELAY_CUH
namespace heddle {

// Numbers the blocks in the order in which they start. A block that waits only for lower numbers waits for
// blocks that are running or done, so it cannot hang.
__device__ __forceinline__ unsigned draw_ticket(unsigned* counter) {
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(counter, 1);
  __syncthreads();
  return ticket;
}

// Adds 1. With `kWrites` false, this only says that the block has done its reading.
template <bool kWrites>
__device__ __forceinline__ void signal(unsigned* counter) {
  if constexpr (kWrites) {
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(counter) : "memory");
  } else {
    asm volatile("red.relaxed.gpu.global.add.u32 [%0], 1;" : : "l"(counter) : "memory");
  }
}

// With `kWrites`, what the signalling blocks wrote is visible afterwards.
template <bool kWrites>
__device__ __forceinline__ void await(const unsigned* counter, unsigned count) {
  for (unsigned seen = 0; seen < count;) {
    if constexpr (kWrites) {
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    } else {
      asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    }
  }
}

}  // namespace heddle
#endif
