#ifndef HEDDLE_CLUSTER_CUH
#define HEDDLE_CLUSTER_CUH
namespace heddle {

// Where p, a place in this block's shared memory, lies in the block of the cluster that has this rank.
template <class T>
__device__ __forceinline__ T* remote(T* p, unsigned rank) {
  T* mapped;
  asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(p), "r"(rank));
  return mapped;
}

// Whatever any thread of the cluster did before it arrived is visible after the wait.
__device__ __forceinline__ void cluster_arrive() {
  asm volatile("barrier.cluster.arrive.release.aligned;" : : : "memory");
}

// The same for the block's own shared memory alone, which spares waiting for its global accesses.
__device__ __forceinline__ void cluster_arrive_shared() {
#if __CUDACC_VER_MAJOR__ >= 13
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" : : : "memory");
  asm volatile("barrier.cluster.arrive.relaxed.aligned;" : : : "memory");
#else
  cluster_arrive();
#endif
}

// Says only that the block has started.
__device__ __forceinline__ void cluster_arrive_started() {
  asm volatile("barrier.cluster.arrive.relaxed.aligned;" : : : "memory");
}

__device__ __forceinline__ void cluster_wait() {
  asm volatile("barrier.cluster.wait.acquire.aligned;" : : : "memory");
}

}  // namespace heddle
#endif
