#ifndef HEDDLE_EARLY_START_CUH
#define HEDDLE_EARLY_START_CUH

// Waits until the kernel before this one has ended, and its writes can be seen. It does nothing in a kernel
// that was launched in the ordinary way.
__device__ __forceinline__ void await_kernel_before() { asm volatile("griddepcontrol.wait;" : : : "memory"); }

#endif
