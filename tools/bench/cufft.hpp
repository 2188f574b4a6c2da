// cuFFT's time for a problem's transforms, each on dense arrays of its full length. Whatever else a pipeline
// does is left out, so for a pipeline this is a lower bound on what cuFFT's user would pay.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/measure/testbed.hpp"

namespace heddle::bench {

class CufftPlans {
 public:
  /// Empty if there is no transform, or one that cuFFT cannot do in one call. Any thread may call it.
  /// Throws `driver` if the library cannot be loaded.
  static std::optional<CufftPlans> make(const measure::Problem& problem);

  /// Fills the testbed's spare buffers, and works on them.
  measure::Work work(measure::Testbed& testbed) const;

  struct Transform;

 private:
  std::vector<std::shared_ptr<const Transform>> transforms_;
};

}  // namespace heddle::bench
