// Decides which values are stored for their readers, and not worked out again by each.
#pragma once

#include <map>

#include "generator/choice/weights.hpp"
#include "generator/graph/graph.hpp"

namespace heddle {

/// The steps that go through memory however the graph is cut into kernels, each with the reason.
///
/// A step is stored where that is cheaper than repeating it for each use: a costly one with two readers, or
/// one on a small array that is then broadcast. It is also stored where it would be asked for through too
/// many views, or where a kernel would grow too long, which keeps the kernels in proportion to the graph.
/// A filter of up to `spare_bytes` is stored in the order of the spectra that it meets.
std::map<StepId, std::string> choose_stored(const Graph& graph, const StoringWeights& weights,
                                            int64_t spare_bytes);

}  // namespace heddle
