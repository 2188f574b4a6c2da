#ifndef HEDDLE_EXTREMA_CUH
#define HEDDLE_EXTREMA_CUH
namespace heddle {

// Unlike fmin and fmax, these pass a NaN on.
template <class Float>
__device__ __forceinline__ Float minimum(Float a, Float b) {
  return a < b || a != a ? a : b;
}

template <class Float>
__device__ __forceinline__ Float maximum(Float a, Float b) {
  return a > b || a != a ? a : b;
}

}  // namespace heddle
#endif
