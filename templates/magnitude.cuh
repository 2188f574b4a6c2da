#ifndef HEDDLE_MAGNITUDE_CUH
#define HEDDLE_MAGNITUDE_CUH
namespace heddle {

// The absolute value of a two's complement integer. The most negative one wraps to itself.
template <class Unsigned>
__device__ __forceinline__ Unsigned magnitude(Unsigned a) {
  return a >> (8 * sizeof(a) - 1) ? 0 - a : a;
}

}  // namespace heddle
#endif
