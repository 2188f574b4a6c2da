// Counts the work of a pass of butterflies, for the cost model.
#pragma once

#include "generator/cost/transfers.hpp"
#include "generator/tile/program.hpp"

namespace heddle {

/// Of one of the cascade's values between its passes.
int complex_bytes(const FusedKernel& kernel, const Cascade& cascade);
/// Whether its butterflies take real values.
bool is_real_pass(const FusedKernel& kernel, const Cascade& cascade, size_t pass);

/// The 32-bit registers that one butterfly of a pass takes, with all its values.
int64_t butterfly_registers(const FusedKernel& kernel, const Cascade& cascade, size_t pass);

/// So many of a thread's slots hold nothing, on average, and take no wavefront.
/// That counts only in a team that a caller has fixed, since a search makes a team fit its passes.
double idle_slots(const TileProgram& program, const Placement& placement);

/// That a thread would like during a pass, and that it can make do with.
struct PassRegisters {
  int liked;
  int least;
};

PassRegisters add_pass(Work& work, const TileProgram& program, const tile::Pass& instruction);

LoneRowFeatures lone_row_features(const Geometry& geometry, const TransformSchedule& schedule);

}  // namespace heddle
