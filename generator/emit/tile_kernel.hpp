#pragma once

#include "generator/builders/kernel_builder.hpp"
#include "generator/tile/program.hpp"

namespace heddle {

/// Builds a tile program's instructions. The number of the tile must be bound.
void emit_tile(KernelBuilder& builder, const TileProgram& program);

}  // namespace heddle
