#include "tools/cli/explain/stage_map.hpp"

#include <algorithm>
#include <unordered_map>

#include "tools/cli/explain/digit_formula.hpp"

namespace heddle::explain {
namespace {

class Follower {
 public:
  explicit Follower(const StageContext& context)
      : context_(context),
        threads_(context.shown_threads),
        evaluate_(context.team.threads * context.team.blocks, context.sizes) {
    Evaluator team = context.team.evaluator(context.team.blocks);
    for (const Index& variable : {context.team.thread(), context.team.rank()})
      evaluate_.bind(variable, team(variable));
  }

  StageMap load(const Stage& stage) {
    StageMap map{.kind = stage.kind, .elements = tabulate(stage.taken, [](const Site&) { return Index(); })};
    for (int64_t cell = 0; cell < std::ssize(map.elements.cells); ++cell) {
      if (map.elements.cells[cell] != kEmpty) map.elements.cells[cell] = cell;
    }
    place(map, kLoad, stage.taken);
    origins_ = map.positions;
    held_ = map.elements;
    return map;
  }

  StageMap exchange(const Stage& stage) {
    const SlotTable given = carried_to(stage.given);
    const SlotTable given_keys = keys_of(stage.given);
    std::unordered_map<int64_t, int64_t> by_key(given.cells.size());
    for (size_t cell = 0; cell < given.cells.size(); ++cell) {
      if (given.cells[cell] != kEmpty) by_key.emplace(given_keys.cells[cell], given.cells[cell]);
    }
    held_ = keys_of(stage.taken);
    for (int64_t& cell : held_.cells) cell = by_key.try_emplace(cell, kEmpty).first->second;

    StageMap map{.kind = stage.kind, .elements = held_, .positions = held_, .array = context_.arrays[kLoad]};
    for (int64_t& cell : map.positions.cells) cell = cell == kEmpty ? kEmpty : origins_.cells[cell];
    map.formula = element_formula(map.array, map.positions);
    for (size_t side = 0; side < 2 && !stage.addresses[side].empty(); ++side) {
      map.shared[side] = tabulate(side == 0 ? stage.given : stage.taken, [&, slot = 0](const Site&) mutable {
        return stage.addresses[side][slot++];
      });
      map.shared_formulas[side] = number_formula(map.shared[side]);
    }
    return map;
  }

  StageMap store(const Stage& stage) {
    StageMap map{.kind = stage.kind, .elements = carried_to(stage.given)};
    place(map, kStore, stage.given);
    return map;
  }

 private:
  SlotTable tabulate(const std::vector<Site>& sites, const std::function<Index(const Site&)>& number) {
    SlotTable table(threads_, sites.size());
    for (int slot = 0; slot < table.slots; ++slot) {
      const Evaluator::Column live = evaluate_(sites[slot].live);
      const Evaluator::Column numbers = evaluate_(number(sites[slot]));
      for (int thread = 0; thread < threads_; ++thread) {
        if (live[thread] != 0) table.at(thread, slot) = numbers[thread];
      }
    }
    return table;
  }

  /// Equal where the coordinates are, and never negative.
  SlotTable keys_of(const std::vector<Site>& sites) {
    SlotTable keys = tabulate(sites, [](const Site&) { return Index(); });
    for (int slot = 0; slot < keys.slots; ++slot) {
      for (const Index& coordinate : sites[slot].at) {
        const Evaluator::Column values = evaluate_(coordinate);
        for (int thread = 0; thread < threads_; ++thread) {
          int64_t& key = keys.at(thread, slot);
          if (key != kEmpty) key = static_cast<int64_t>(mix_hash(key, values[thread]) >> 1);
        }
      }
    }
    return keys;
  }

  /// The elements that are held, in the slots that the next stage starts from. Real transforms and the parts
  /// of complex numbers change how many slots there are, but keep their order.
  SlotTable carried_to(const std::vector<Site>& sites) {
    SlotTable carried = tabulate(sites, [](const Site&) { return Index(); });
    for (int thread = 0; thread < threads_; ++thread) {
      for (int slot = 0; slot < carried.slots; ++slot) {
        int64_t& cell = carried.at(thread, slot);
        if (cell != kEmpty) cell = held_.at(thread, slot * held_.slots / carried.slots);
      }
    }
    return carried;
  }

  void place(StageMap& map, Side side, std::vector<Site> sites) {
    map.array = context_.arrays[side];
    for (Site& site : sites) {
      Site located = context_.locate(side, site.at);
      site = {std::move(located.at), site.live && located.live};
    }
    map.positions = tabulate(sites, [&](const Site& site) {
      Index position;
      for (size_t axis = 0; axis < site.at.size(); ++axis)
        position = position * map.array.shape[axis] + site.at[axis];
      return position;
    });
    map.formula = element_formula(map.array, map.positions);
  }

  const StageContext& context_;
  int threads_;
  Evaluator evaluate_;
  SlotTable held_;
  SlotTable origins_;  ///< The positions of the last load.
};

}  // namespace

std::vector<StageMap> map_stages(std::span<const Stage> stages, const StageContext& context) {
  Follower follower(context);
  std::vector<StageMap> maps;
  // A kernel that swaps two tiles loads both before it stores either. Each is shown from its load to its
  // store.
  auto next_load = stages.begin();
  for (const Stage& stage : stages) {
    if (stage.kind == Stage::Kind::load) continue;
    if (maps.empty() || maps.back().kind == Stage::Kind::store) {
      next_load = std::ranges::find(next_load, stages.end(), Stage::Kind::load, &Stage::kind);
      if (next_load != stages.end()) maps.push_back(follower.load(*next_load++));
    }
    StageMap map = stage.kind == Stage::Kind::store ? follower.store(stage) : follower.exchange(stage);
    if (map.kind != Stage::Kind::renaming || map.elements.cells != maps.back().elements.cells)
      maps.push_back(std::move(map));
  }
  return maps;
}

}  // namespace heddle::explain
