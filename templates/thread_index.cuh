#ifndef HEDDLE_THREAD_INDEX_CUH
#define HEDDLE_THREAD_INDEX_CUH
namespace heddle {

// The thread's linear index in a block of any shape.
__device__ __forceinline__ unsigned thread_index() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

// The same modulo 32.
__device__ __forceinline__ unsigned lane_index() {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

}  // namespace heddle
#endif
