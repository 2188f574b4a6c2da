#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"
#include "generator/tile/program.hpp"

namespace heddle {

/// Builds a tile program's instructions. The number of the tile must be bound.
void emit_tile(KernelBuilder& builder, const TileProgram& program);

/// The same for a kernel that loads one held array and stores another. It takes the values of the first one's
/// slots, and returns those of the second one's.
std::vector<Element> emit_held_tile(KernelBuilder& builder, const TileProgram& program,
                                    std::vector<Element> values);

}  // namespace heddle
