#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"
#include "generator/tile/program.hpp"

namespace heddle {

/// What a relay adds to a tile's code. Either may be unset.
struct TileHooks {
  /// Comes once the leading load is under way. The whole block meets between this and any store.
  std::function<void()> before_stores = {};
  /// Comes once the whole block has made its leading load, and before any store.
  std::function<void()> after_load = {};
};

/// Builds a tile program's instructions. The number of the tile must be bound.
void emit_tile(KernelBuilder& builder, const TileProgram& program, const TileHooks& hooks = {});

/// The same for a kernel that loads one held array and stores another. It takes the values of the first one's
/// slots, and returns those of the second one's.
std::vector<Element> emit_held_tile(KernelBuilder& builder, const TileProgram& program,
                                    std::vector<Element> values);

}  // namespace heddle
