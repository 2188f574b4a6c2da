#ifndef HEDDLE_STORE_CUH
#define HEDDLE_STORE_CUH
namespace heddle {

// Stores a vector to global memory in one instruction. The compiler may split a plain assignment into its
// members, which then each write a part of a sector.
#define HEDDLE_STORE(Vector, instruction, ...)                    \
  __device__ __forceinline__ void store(Vector* p, Vector v) {    \
    asm volatile(instruction : : "l"(p), __VA_ARGS__ : "memory"); \
  }
HEDDLE_STORE(float2, "st.global.v2.f32 [%0], {%1, %2};", "f"(v.x), "f"(v.y))
HEDDLE_STORE(uint2, "st.global.v2.u32 [%0], {%1, %2};", "r"(v.x), "r"(v.y))
HEDDLE_STORE(double2, "st.global.v2.f64 [%0], {%1, %2};", "d"(v.x), "d"(v.y))
HEDDLE_STORE(ulonglong2, "st.global.v2.u64 [%0], {%1, %2};", "l"(v.x), "l"(v.y))
HEDDLE_STORE(float4, "st.global.v4.f32 [%0], {%1, %2, %3, %4};", "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w))
HEDDLE_STORE(uint4, "st.global.v4.u32 [%0], {%1, %2, %3, %4};", "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w))
#undef HEDDLE_STORE

}  // namespace heddle
#endif
