// A tile program: what a team does to one tile, as a straight list of instructions. It is all that a kernel
// and its schedule say together, so the cost model counts it, the emitter builds it, and `explain` prints it.
//
// A staged transform of 1024 points:
//
//     load      port 0 (input), in the order of port 0
//     exchange  %0 through shared memory, to lie as pass 1 of %2 takes them
//     pass      1 of %2, radix 32
//     exchange  %2 through shared memory, to lie as pass 2 of %2 takes them
//     pass      2 of %2, radix 32
//     store     port 1 (output), as pass 2 of %2 leaves them
#pragma once

#include "generator/fuse/kernel.hpp"
#include "generator/tile/crossing.hpp"

namespace heddle {

namespace tile {

struct Load {
  PortId port;
  Placement at;
  bool is_staged = false;  ///< Its segment is placed otherwise, so an exchange follows.
  bool by_halo = false;
};

/// Asks L2 for what the port will load for the tile that is `distance` ahead.
struct Prefetch {
  PortId port;
  int distance;
};

/// Brings the values of a step to the slots of a segment that wants them.
struct Exchange {
  /// What the values are to the segment.
  enum class Use {
    spine,    ///< It starts from them.
    recalls,  ///< It recalls them, perhaps through several views.
    port,     ///< They come from one of its ports, which was loaded in an order of its own.
    pass,     ///< They go from one of its passes to the next.
  };
  enum class Way { renaming, shuffles, shared_memory, cluster_memory };

  Use use;
  size_t segment;
  StepId step;
  Placement from;
  Placement to;
  Way way = Way::shared_memory;
  double reads = 1;  ///< For each slot.
};

/// Works out the steps of a segment that pulls or pushes.
struct Compute {
  size_t segment;
  Placement at;
};

/// Twiddles and butterflies.
struct Pass {
  const Cascade* cascade;
  size_t number;
  double waiting_words = 0;  ///< That a thread holds of other values meanwhile.
};

/// The product in the middle of Rader's algorithm.
struct Convolve {
  const Cascade* forward;
  const Cascade* inverse;
};

/// Each thread combines the terms that it holds of a reduction, and in a loop its totals so far too.
struct Accumulate {
  size_t segment;
  Placement at;
  double results;  ///< Of each thread.
  /// Results take turns with so many terms each, so that what neighbours share is used up together, and its
  /// registers are free again.
  size_t terms_at_once;
};

/// Threads that hold parts of the same results combine them, and all end with the whole.
struct Combine {
  size_t segment;
  Crossing crossing;
};

/// The instructions from here to `EndLoop` are done for each of the team's tiles along the looped dimensions.
struct Loop {};
struct EndLoop {};

struct Store {
  PortId port;
  Placement at;
};

/// Tells the other blocks of the cluster that this one has started.
struct Announce {};
/// In place, no thread may store before all have loaded.
struct Meet {};

/// The two halves of a row schedule: its source is loaded by address, and all else is done a few elements at
/// a time, as they are gathered from shared memory.
struct LoadRows {};
struct GatherRows {};
/// All of an elastic schedule.
struct MoveElastic {};

using Instruction = std::variant<Load, Prefetch, Exchange, Compute, Pass, Convolve, Accumulate, Combine, Loop,
                                 EndLoop, Store, Announce, Meet, LoadRows, GatherRows, MoveElastic>;

}  // namespace tile

/// It borrows the kernel and the schedule.
struct TileProgram {
  const FusedKernel& kernel;
  const TileSchedule& schedule;
  /// The same schedule, if it is one of these.
  const PatchSchedule* patches = nullptr;
  const RowSchedule* rows = nullptr;
  const ElasticSchedule* elastic = nullptr;
  const TransformSchedule* transforms = nullptr;
  const ReductionSchedule* reductions = nullptr;
  std::vector<tile::Instruction> instructions = {};
};

/// Whether the port may be accessed in an order of its own. A load that does not lead its segment must give
/// one element for each of the tile's.
bool can_stage(const FusedKernel& kernel, PortId port);

TileProgram elaborate(const FusedKernel& kernel, const PatchSchedule& schedule);
TileProgram elaborate(const FusedKernel& kernel, const RowSchedule& schedule);
TileProgram elaborate(const FusedKernel& kernel, const ElasticSchedule& schedule);
TileProgram elaborate(const FusedKernel& kernel, const TransformSchedule& schedule);
TileProgram elaborate(const FusedKernel& kernel, const ReductionSchedule& schedule);
TileProgram elaborate(const FusedKernel& kernel, const Schedule& schedule);

/// A line for each instruction.
std::vector<std::string> lines_of(const TileProgram& program);

}  // namespace heddle
