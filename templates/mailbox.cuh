#ifndef HEDDLE_MAILBOX_CUH
#define HEDDLE_MAILBOX_CUH
namespace heddle {

// Blocks of a cluster post values into each other's shared memory. Each block's mailbox counts the bytes that
// have reached it, so it waits for its own data and for no other block.
__device__ __forceinline__ unsigned mailbox() {
  __shared__ unsigned long long barrier;
  return (unsigned)__cvta_generic_to_shared(&barrier);
}

// Others may post once this block has arrived at a cluster barrier.
__device__ __forceinline__ void open_mailbox() {
  if (threadIdx.x != 0) return;
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" : : "r"(mailbox()) : "memory");
  asm volatile("fence.mbarrier_init.release.cluster;" : : : "memory");
}

// Starts a store to p, which lies in the block of this rank.
template <class T>
__device__ __forceinline__ void post(T* p, unsigned rank, T value) {
  union {
    T value;
    unsigned words[4];
  } sent{value};
  const unsigned* w = sent.words;
  unsigned to;
  unsigned box;
  asm("{ .reg .u64 a; cvta.to.shared::cluster.u64 a, %1; cvt.u32.u64 %0, a; }" : "=r"(to) : "l"(p));
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(box) : "r"(mailbox()), "r"(rank));
#define HEDDLE_POST "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes"
  if constexpr (sizeof(T) == 16) {
    asm volatile(HEDDLE_POST ".v4.b32 [%0], {%2, %3, %4, %5}, [%1];"
                 :
                 : "r"(to), "r"(box), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])
                 : "memory");
  } else if constexpr (sizeof(T) == 8) {
    asm volatile(HEDDLE_POST ".v2.b32 [%0], {%2, %3}, [%1];"
                 :
                 : "r"(to), "r"(box), "r"(w[0]), "r"(w[1])
                 : "memory");
  } else {
    asm volatile(HEDDLE_POST ".b32 [%0], %2, [%1];" : : "r"(to), "r"(box), "r"(w[0]) : "memory");
  }
#undef HEDDLE_POST
}

// Waits for this many bytes. Deliveries are numbered from 0.
__device__ __forceinline__ void collect(unsigned bytes, unsigned delivery) {
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(mailbox()), "r"(bytes)
                 : "memory");
  }
  for (unsigned done = 0; !done;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(mailbox()), "r"(delivery % 2)
        : "memory");
  }
}

}  // namespace heddle
#endif
