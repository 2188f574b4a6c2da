#ifndef HEDDLE_ZERO_IF_NAN_CUH
#define HEDDLE_ZERO_IF_NAN_CUH
namespace heddle {

// Left to itself, the hardware turns a NaN into the sign bit whenever either type has 64 bits.
template <class Float>
__device__ __forceinline__ Float zero_if_nan(Float a) {
  return a == a ? a : Float(0);
}

}  // namespace heddle
#endif
