// Checks a program on arrays too large to check whole on the CPU. Samples are held against an independent
// computation, and two runs over different poisons must differ in exactly the bytes that hold no element: so
// every element is written, nothing around or between them is, and the bits repeat.
#pragma once

#include <string>
#include <vector>

#include "runtime/measure/testbed.hpp"

namespace heddle::measure {

struct Verdict {
  std::string failure;  ///< Empty if the program passed.
  double error = 0;     ///< Relative L2, over the samples of the output where it is largest.
};

class Verifier {
 public:
  /// Does the CPU's share, which may take seconds and needs no GPU. `effort` is as for `expect_samples`.
  explicit Verifier(const Problem& problem, int64_t effort = 1);

  /// The problem must have just been mounted.
  [[nodiscard]] Verdict verify(Testbed& testbed, const runtime::LoadedProgram& program) const;

 private:
  std::vector<reference::Expected> expected_;  ///< For each output, unless the GPU works it out.
};

}  // namespace heddle::measure
