// Cosine and sine transforms, from their definition. Every type is
//
//     y[k] = sum over n of w[n] x[n] f(pi (n + a) (k + b) / m)
//
// where f is cos or sin, a and b are 0, 1/2 or 1, and w is 2, or 1 where n + a is 0 or m. Each of the two
// exponentials in f is a bin of one complex transform of length 2m.
#pragma once

#include <vector>

#include "generator/spec/spec.hpp"
#include "runtime/reference/number.hpp"

namespace heddle::reference {

/// With F the forward transform of `x * inward`, padded to `period`:
/// y[k] = outward[k] * F[k] + conj(outward[k]) * F[mirror_of(k)].
struct CosineFactors {
  CosineFactors(const spec::Cosine& cosine, int64_t length);

  [[nodiscard]] int64_t mirror_of(int64_t k) const { return floor_mod(-k - twice_b, period); }

  int64_t period;
  int64_t twice_b;
  std::vector<Complex> inward;
  std::vector<Complex> outward;
};

}  // namespace heddle::reference
