// How a block's work fits a GPU, which makes it the features that kernel_model.hpp puts a time on.
#pragma once

#include "generator/cost/kernel_model.hpp"
#include "generator/target.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// Adds writing or reading `slots` elements in shared memory, `width` at a time.
void add_shared_access(Work& work, double slots, int element_bytes, int64_t width);

int resident_blocks(const Work& work, const Target& target);
/// What a block may use and still leave room for `resident` of them.
int64_t shared_budget(int resident, const Target& target);

KernelFeatures kernel_features(Work work, const Geometry& geometry, const TileSchedule& schedule,
                               const Target& target);
/// The same kernel with more resident blocks, if its threads can make do with the registers that those leave.
std::optional<KernelFeatures> tightened(KernelFeatures features, const Target& target);
/// Sets the features that depend on the order of the grid.
void follow_grid(KernelFeatures& features, const Geometry& geometry, const Tiling& tiling);

// Guesses at the shared memory for so many bytes, before a layout has been sought.
constexpr int64_t with_usual_padding(int64_t bytes) { return bytes * 17 / 16; }
constexpr int64_t with_ample_padding(int64_t bytes) { return bytes * 9 / 8; }
constexpr int64_t room_for_half(int64_t bytes) { return bytes * 5 / 8; }

}  // namespace heddle
