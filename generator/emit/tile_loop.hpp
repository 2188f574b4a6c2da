// A team's loop over its tiles, and the totals that it keeps in registers from turn to turn.
#pragma once

#include <map>

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"
#include "generator/tile/program.hpp"

namespace heddle {

/// What is on the tile, by step, and by coordinates within it.
using TileItems = std::map<StepId, std::vector<Item>>;

class TileLoop {
 public:
  TileLoop(KernelBuilder& builder, const TileProgram& program) : builder_(builder), program_(program) {}

  /// `build_turn` leaves each reduction's new totals in `held`, which has the last ones after the loop.
  void build(const Index& part, TileItems& held, const std::function<void()>& build_turn);
  /// During a turn, at least one for each of a thread's results. Empty if the reduction stays on the tile.
  [[nodiscard]] std::span<const Element> totals_of(StepId reduction) const;

 private:
  void start_totals();
  [[nodiscard]] ir::Values all_totals() const;
  void set_totals(const ir::Values& all);

  KernelBuilder& builder_;
  const TileProgram& program_;
  std::map<StepId, std::vector<Element>> totals_;
};

}  // namespace heddle
