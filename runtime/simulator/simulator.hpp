// Runs a generated program on host memory, as the launcher would on a GPU, checking every access.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <vector>

#include "generator/generate.hpp"
#include "runtime/simulator/counters.hpp"
#include "runtime/simulator/fault.hpp"

namespace heddle::sim {

/// What a launch binds, in host memory. The bytes that a kernel may touch follow from the spec's shapes,
/// strides and offsets. Alignment and sectors are judged by the host addresses, so buffers that stand for
/// fresh device allocations should be aligned to 256 bytes.
struct Bindings {
  /// The second pointer is for the imaginary parts of a planar array.
  std::array<const void*, 2> input{};
  std::array<void*, 2> output{};
  std::vector<std::array<const void*, 2>> operands;  ///< In the pipeline's order, like `scalars`.
  std::vector<std::complex<double>> scalars;
  SizeValues sizes;
};

/// Whether a launch meets the recipe's requirements. If not, it needs the generic variant.
bool accepts(const Recipe& recipe, const Bindings& bindings);

/// Runs the setup launches and then the launches, whose counters it returns. `seed` sets the order of blocks.
/// Throws a `Fault` at the first thing a kernel does wrong.
std::vector<Counters> run(const spec::Pipeline& pipeline, const Program& program, const Bindings& bindings,
                          std::uint64_t seed = 1);

/// Counts from addresses alone, on about `blocks` blocks of each launch, so the arrays' size does not matter.
/// Pointers are taken to be aligned, and nothing is checked.
std::vector<Counters> sample(const Program& program, const SizeValues& sizes, int64_t blocks = 64);

}  // namespace heddle::sim
