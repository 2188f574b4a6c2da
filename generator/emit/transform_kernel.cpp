#include "generator/emit/transform_kernel.hpp"

#include <algorithm>

#include "generator/emit/chain.hpp"
#include "generator/emit/passes.hpp"
#include "generator/emit/prefetch.hpp"
#include "generator/emit/rader.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

class TransformBuilder {
 public:
  TransformBuilder(KernelBuilder& kernel, const KernelPlan& plan, const TransformSchedule& schedule)
      : plan_(plan),
        schedule_(schedule),
        dimensions_(schedule.tiling.dimensions),
        locate_(schedule.tiling),
        kernel_(kernel),
        exchanger_(kernel_, schedule.shared_bytes),
        position_(plan.load_end) {}

  void build() {
    if (starts_across_cluster()) exchanger_.announce_start();
    if (schedule_.staged[kLoad]) {
      const std::vector<Site> sites = schedule_.sites(kLoad);
      held_ = make_items(sites, load(sites));
    }
    for (auto run = schedule_.runs.begin(); run != schedule_.runs.end(); ++run) {
      PassBuilder passes = passes_of(*run);
      const size_t first_step = run->first_step;
      const Fetch fetch = [&](const std::vector<Site>& sites) {
        return held_.empty() ? load(sites) : bridge(first_step, sites);
      };
      if (run->role == Run::Role::rader_forward) {
        PassBuilder inverse = passes_of(*++run);
        const int dimension = std::ranges::max(run->factors, {}, &Factor::pass).dimension;
        held_ = rader_transform(kernel_, plan_.steps[first_step], dimension, passes, inverse, fetch);
      } else if (schedule_.team.blocks > 1 && !held_.empty()) {
        push_until(first_step);
        const DType dtype = plan_.dtype_at(first_step);
        // Only its reader knows where a mirrored bin is needed.
        const bool is_mirrored = !is_complex(plan_.dtype_at(run->end_step));
        held_ = passes.transform(
            is_mirrored ? passes_of(*std::prev(run)).hand_over(held_, passes.input_sites(), dtype)
                        : passes.fetch_by_digits(held_, dtype));
      } else {
        held_ = passes.transform(fetch(passes.input_sites()));
      }
      position_ = run->end_step;
    }
    if (schedule_.staged[kStore]) schedule_.skews_store ? stage_skewed_store() : stage_store();
    kernel_.ir().comment("Store.");
    // In place, a thread may store where another has loaded.
    if (plan_.source.aliased && plan_.destination.aliased) exchanger_.meet_once();
    store_through(kernel_, plan_, in_array(held_), schedule_.hints[kStore]);
  }

 private:
  /// Whether the first exchange is between blocks, and has only to wait until they have all started. They
  /// then arrive before their loads, or the compiler may delay the arrival until those have finished.
  [[nodiscard]] bool starts_across_cluster() const {
    const std::vector<Distribution>& passes = schedule_.runs.front().passes;
    return !plan_.source.aliased && !schedule_.staged[kLoad] && passes.size() > 1 &&
           passes[0].rank_digits() != passes[1].rank_digits();
  }

  PassBuilder passes_of(const Run& run) {
    return {kernel_, exchanger_, run, plan_.steps, dimensions_.size(), schedule_.twiddles};
  }

  [[nodiscard]] std::vector<Site> in_array(std::vector<Site> sites) const {
    for (Site& site : sites) site = locate_(site);
    return sites;
  }

  [[nodiscard]] std::vector<Item> in_array(std::vector<Item> items) const {
    for (Item& item : items) item.site = locate_(item.site);
    return items;
  }

  /// Back in the tile, after steps that moved an element along whole dimensions only.
  [[nodiscard]] Site in_tile(const Site& moved, Site before) const {
    for (size_t d = 0; d < dimensions_.size(); ++d) {
      if (dimensions_[d].whole) before.at[d] = moved.at[dimensions_[d].parts.front().axis];
    }
    return {std::move(before.at), moved.live.per_thread()};
  }

  void stage_store() {
    const std::vector<Site> sites = schedule_.sites(kStore);
    held_ = make_items(sites, bridge(position_, sites));
  }

  /// The same, with each warp's stores starting on a sector.
  void stage_skewed_store() {
    const Distribution& staging = schedule_.distributions[kStore];
    const Index corner = trace(plan_, kStore, locate_({Coordinates(dimensions_.size()), {}}).at).byte_offset;
    const int64_t run_bytes = staging.run * plan_.destination.contiguous_bytes();
    const Index skew = divide(divide(corner, run_bytes).quotient, kSectorBytes / run_bytes).remainder;
    const std::vector<Site> sites = staging.clamped_sites(schedule_.team, dimensions_.size(), skew);
    // A slot that is not stored reads some other element, which is cheaper than a guard.
    std::vector<Site> read = sites;
    for (Site& site : read) site.live = {};
    held_ = make_items(sites, bridge(position_, read));
  }

  std::vector<Element> load(const std::vector<Site>& sites) {
    kernel_.ir().comment("Load.");
    std::vector<Element> values = load_through(kernel_, plan_, in_array(sites), schedule_.hints[kLoad]);
    if (schedule_.prefetch_distance > 0) prefetch(kernel_, plan_, schedule_);
    return values;
  }

  /// Folds as many of the steps before `end` as can be into the elements that are held.
  void push_until(size_t end) {
    const size_t begin = position_;
    while (position_ < end && can_push(plan_.steps[position_])) ++position_;
    std::vector<Item> pushed =
        push(kernel_, Steps(plan_.steps).subspan(begin, position_ - begin), in_array(held_));
    for (size_t i = 0; i < pushed.size(); ++i) pushed[i].site = in_tile(pushed[i].site, held_[i].site);
    held_ = std::move(pushed);
  }

  /// From the elements that are held to those at `sites` before step `end`: push, exchange, pull.
  std::vector<Element> bridge(size_t end, const std::vector<Site>& sites) {
    push_until(end);
    ExchangeSpace space{plan_.dtype_at(position_)};
    const std::vector<int64_t> tile = plan_.tile_at(dimensions_, schedule_.tiling.tile, position_);
    for (const Side side : {kLoad, kStore}) {
      std::vector<Digit> order;
      for (const int dimension : memory_order(dimensions_, side))
        order.push_back({dimension, tile[dimension], 1});
      if (space.orders.empty() || order != space.orders.front()) space.orders.push_back(std::move(order));
    }
    return pull(kernel_, Steps(plan_.steps).subspan(position_, end - position_), in_array(sites),
                [&](std::vector<Site> sources) {
                  for (size_t i = 0; i < sources.size(); ++i) sources[i] = in_tile(sources[i], sites[i]);
                  return exchanger_.exchange(space, held_, sources);
                });
  }

  const KernelPlan& plan_;
  const TransformSchedule& schedule_;
  const Dimensions& dimensions_;
  TileLocator locate_;
  KernelBuilder& kernel_;
  Exchanger exchanger_;
  /// The tile, by coordinates within it, as it is before step `position_`. Empty until it is loaded.
  std::vector<Item> held_;
  size_t position_;
};

}  // namespace

void build_transforms(KernelBuilder& kernel, const KernelPlan& plan, const TransformSchedule& schedule) {
  TransformBuilder(kernel, plan, schedule).build();
}

}  // namespace heddle
