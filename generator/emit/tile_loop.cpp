#include "generator/emit/tile_loop.hpp"

#include <algorithm>

#include "generator/builders/index_code.hpp"
#include "generator/builders/items.hpp"
#include "generator/builders/reducer.hpp"
#include "generator/layout/division.hpp"

namespace heddle {

void TileLoop::build(const Index& part, TileItems& held, const std::function<void()>& build_turn) {
  const Tiling& tiling = program_.schedule.tiling;
  start_totals();
  const Index turns = divide(tiling.looped_tiles() + tiling.parts - 1 - part, tiling.parts).quotient;
  const ir::Type type = type_for(tiling.looped_tiles() + tiling.parts);
  const auto take_turn = [&](ir::Value turn, const ir::Values& carried) {
    const ir::Value tile = turn * emit(builder_, tiling.parts, type) + emit(builder_, part, type);
    builder_.bind(tiling.looped_number(), convert(tile, type_for(tiling.looped_number())));
    set_totals(carried);
    build_turn();
    for (auto& [step, totals] : totals_) std::ranges::copy(values_of(held.at(step)), totals.begin());
    return all_totals();
  };
  set_totals(builder_.ir().loop(emit(builder_, turns, type), all_totals(), take_turn));
  for (const auto& [step, totals] : totals_) {
    for (auto total = totals.begin(); Item & item : held.at(step)) item.value = *total++;
  }
}

std::span<const Element> TileLoop::totals_of(StepId reduction) const {
  const auto found = totals_.find(reduction);
  return found == totals_.end() ? std::span<const Element>() : found->second;
}

void TileLoop::start_totals() {
  const FusedKernel& kernel = program_.kernel;
  for (const tile::Instruction& instruction : program_.instructions) {
    const auto* terms = std::get_if<tile::Accumulate>(&instruction);
    if (!terms || !kernel.accumulates(terms->segment)) continue;
    // The loop drops those that it does not need. A real result has twice the slots of its bins.
    const StepId step = kernel.segments[terms->segment].spine.back();
    totals_[step].assign(2 * static_cast<size_t>(terms->at.slots(builder_.team().threads)),
                         Reducer(kernel.steps[step]).identity(builder_.ir()));
  }
}

ir::Values TileLoop::all_totals() const {
  ir::Values all;
  for (const auto& entry : totals_) {
    for (const Element& total : entry.second) {
      all.push_back(total.re);
      if (total.im) all.push_back(total.im);
    }
  }
  return all;
}

void TileLoop::set_totals(const ir::Values& all) {
  for (auto next = all.begin(); auto& entry : totals_) {
    for (Element& total : entry.second) {
      total.re = *next++;
      if (total.im) total.im = *next++;
    }
  }
}

}  // namespace heddle
