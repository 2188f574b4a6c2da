// Runs a generated program on host memory, as the launcher would on a GPU, checking every access.
#pragma once

#include <cstdint>
#include <vector>

#include "generator/generate.hpp"
#include "runtime/launch/checks.hpp"
#include "runtime/simulator/counters.hpp"
#include "runtime/simulator/fault.hpp"

namespace heddle::sim {

/// Runs the setup launches and then the launches, whose counters it returns. `seed` sets the order of blocks.
/// Throws a `Fault` at the first thing a kernel does wrong.
///
/// The bindings are in host memory, and need no workspace. The bytes that a kernel may touch follow from the
/// spec's shapes, strides and offsets. Alignment and sectors are judged by the host addresses, so buffers
/// that stand for fresh device allocations should be aligned to 256 bytes.
std::vector<Counters> run(const spec::Pipeline& pipeline, const Program& program,
                          const runtime::Bindings& bindings, const SizeValues& sizes, std::uint64_t seed = 1);

/// Counts from addresses alone, on about `blocks` blocks of each launch, so the arrays' size does not matter.
/// Pointers are taken to be aligned, and nothing is checked.
std::vector<Counters> sample(const Program& program, const SizeValues& sizes, int64_t blocks = 64);

}  // namespace heddle::sim
