#ifndef HEDDLE_LOAD_NO_L1_CUH
#define HEDDLE_LOAD_NO_L1_CUH
namespace heddle {

// Loads read-only data that is needed once, without evicting anything from L1.
template <class T>
__device__ __forceinline__ T load_no_l1(const T* p) {
  union {
    T value;
    uint4 words;
  } loaded;
  uint4& w = loaded.words;
  if constexpr (sizeof(T) == 16) {
    asm volatile("ld.global.nc.L1::no_allocate.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w.x), "=r"(w.y), "=r"(w.z), "=r"(w.w)
                 : "l"(p));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("ld.global.nc.L1::no_allocate.v2.b32 {%0, %1}, [%2];" : "=r"(w.x), "=r"(w.y) : "l"(p));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("ld.global.nc.L1::no_allocate.b32 %0, [%1];" : "=r"(w.x) : "l"(p));
  } else if constexpr (sizeof(T) == 2) {
    asm volatile("ld.global.nc.L1::no_allocate.u16 %0, [%1];" : "=r"(w.x) : "l"(p));
  } else {
    asm volatile("ld.global.nc.L1::no_allocate.u8 %0, [%1];" : "=r"(w.x) : "l"(p));
  }
  return loaded.value;
}

}  // namespace heddle
#endif
