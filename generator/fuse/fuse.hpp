// Cuts a job into kernels.
#pragma once

#include "generator/lower/job.hpp"
#include "generator/target.hpp"

namespace heddle {

struct Part {
  KernelPlan plan;
  std::string cut;  ///< Why it does not share the kernel before it.
};

/// Each kernel but the last writes a dense array, which has yet to be given memory.
std::vector<Part> partition(const Job& job, const Array& destination, const Target& target);

/// The axes that a tile must hold from end to end for these steps, which start and end with a transform.
std::set<int> whole_axes(Steps steps);

}  // namespace heddle
