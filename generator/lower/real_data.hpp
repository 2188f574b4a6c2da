// Gives real transforms to specs that take complex ones of real data, or keep only the real part of one.
//
// A spectrum X of real data is known from its lower half, since X[-k] is the conjugate of X[k]. So any map Y
// of it can be worked out on that half, once for Y[k] and once for Y[-k]:
//
//     real(ifft(Y))          =>  irfft((Y[k] + conj(Y[-k])) / 2)
//     Y[:m], m <= n / 2 + 1  =>  Y[k] alone
//     a real output Y        =>  Y[k] and Y[-k], each stored to its place
#pragma once

#include "generator/spec/spec.hpp"
#include "generator/target.hpp"

namespace heddle {

struct HalvedPipeline {
  spec::Pipeline pipeline;
  std::vector<int> origins;  ///< For each op, the one that it serves among the original's.
};

/// Empty if no rule applies, or if a whole spectrum would be needed beside its half.
std::optional<HalvedPipeline> halve_transforms(const spec::Pipeline& pipeline, const Target& target);

}  // namespace heddle
