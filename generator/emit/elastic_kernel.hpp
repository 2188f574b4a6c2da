// Builds a remap whose tile is elastic: see tile/elastic.hpp.
//
// Threads copy the aligned vectors that cover the source's rows to shared memory. They then store single
// elements, in turns. A turn takes a box of the tile, in which each thread keeps its places, so that it
// divides by the tile's extents only once.
#pragma once

#include "generator/builders/kernel_builder.hpp"
#include "generator/fuse/kernel.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

void emit_elastic_tile(KernelBuilder& builder, const FusedKernel& kernel, const ElasticSchedule& schedule);

}  // namespace heddle
