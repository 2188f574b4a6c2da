#include "tools/cli/explain/stage_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace heddle::explain {
namespace {

/// A sum of digits of the thread's and the slot's number, each times a step, fitted to a table.
class DigitSum {
 public:
  explicit DigitSum(const SlotTable& table) : table_(table) {
    find_digits(true);
    find_digits(false);
  }

  /// Nothing unless it gives every cell that is not empty, and is short.
  [[nodiscard]] std::optional<std::string> text() const {
    constexpr size_t kMostTerms = 6;
    if (terms_.size() > kMostTerms || !fits()) return std::nullopt;
    std::string sum = table_.cells[0] != 0 || terms_.empty() ? std::to_string(table_.cells[0]) : "";
    for (const Term& term : terms_) {
      std::string digit = digit_formula(term.of_thread ? "thread" : "slot", term.weight, term.extent,
                                        term.of_thread ? table_.threads : table_.slots);
      if (std::abs(term.step) != 1) digit += fmt::format(" * {}", std::abs(term.step));
      sum += (term.step < 0 ? " - " : sum.empty() ? "" : " + ") + digit;
    }
    return sum;
  }

 private:
  struct Term {
    bool of_thread;
    int weight;
    int extent;
    int64_t step;
  };

  void find_digits(bool of_thread) {
    const int count = of_thread ? table_.threads : table_.slots;
    const auto cell = [&](int number) { return of_thread ? table_.at(number, 0) : table_.at(0, number); };
    for (int weight = 1, extent = 0; weight < count; weight *= extent) {
      const int64_t step = cell(weight) == kEmpty ? 0 : cell(weight) - cell(0);
      const auto continues = [&](int steps) {
        return cell(steps * weight) == kEmpty || cell(steps * weight) == cell(0) + steps * step;
      };
      extent = 2;
      while (extent * weight < count && continues(extent)) ++extent;
      if (step != 0) terms_.push_back({of_thread, weight, extent, step});
    }
  }

  [[nodiscard]] bool fits() const {
    for (int thread = 0; thread < table_.threads; ++thread) {
      for (int slot = 0; slot < table_.slots; ++slot) {
        int64_t sum = table_.cells[0];
        for (const Term& term : terms_)
          sum += (term.of_thread ? thread : slot) / term.weight % term.extent * term.step;
        if (table_.at(thread, slot) != kEmpty && table_.at(thread, slot) != sum) return false;
      }
    }
    return table_.cells[0] != kEmpty;
  }

  const SlotTable& table_;
  std::vector<Term> terms_;
};

/// As in `input[thread / 16, thread % 16 + slot * 16]`, or empty.
std::string element_formula(const NamedShape& array, const SlotTable& positions) {
  std::vector<std::string> coordinates;
  int64_t stride = reference::count_of(array.shape);
  if (stride == 0) return "";
  for (const int64_t extent : array.shape) {
    stride /= extent;
    SlotTable along = positions;
    for (int64_t& cell : along.cells) cell = cell == kEmpty ? kEmpty : cell / stride % extent;
    const std::optional<std::string> coordinate = DigitSum(along).text();
    if (!coordinate) return "";
    coordinates.push_back(*coordinate);
  }
  return fmt::format("{}[{}]", array.name, fmt::join(coordinates, ", "));
}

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
    std::unordered_map<int64_t, int64_t> by_key;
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
      map.shared_formulas[side] = DigitSum(map.shared[side]).text().value_or("");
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

std::string digit_formula(const std::string& number, int64_t weight, int64_t extent, int64_t count) {
  return number + (weight > 1 ? fmt::format(" / {}", weight) : "") +
         (weight * extent < count ? fmt::format(" % {}", extent) : "");
}

}  // namespace heddle::explain
