// A remap's tile is grown along the memory order of both sides. Threads then either hold patches that are
// vectors on both sides, and need no exchange, or walk the tile once in each side's order.
#include "generator/plan/remap_schedules.hpp"

#include <bit>
#include <numeric>
#include <set>
#include <utility>

#include "generator/plan/cost.hpp"

namespace heddle {
namespace {

constexpr size_t kKeptRemaps = 56;
constexpr int64_t kLargestTileBytes = 40 * 1024;
constexpr int64_t kMostThreadBytes = 128;
/// Bounds the code of a costly `map`, which is repeated for each of a thread's elements.
constexpr double kMostThreadInstructions = 6000;

class RemapSearch {
 public:
  RemapSearch(const Geometry& geometry, const Target& target)
      : geometry_(geometry),
        plan_(geometry.plan()),
        target_(target),
        held_bytes_(bytes_of(plan_.dtype_at(plan_.load_end))),
        widest_bytes_(std::max({held_bytes_, geometry.element_bytes(kLoad), geometry.element_bytes(kStore)})),
        element_instructions_(instructions_of(plan_.steps)) {
    const auto by_code = static_cast<int64_t>(kMostThreadInstructions / (element_instructions_ + 1));
    most_slots_ = std::clamp<int64_t>(by_code, 1, kMostThreadBytes / widest_bytes_ / (plan_.swaps ? 2 : 1));
  }

  std::vector<Candidate<RemapSchedule>> search() {
    for (const Extents& tile : tiles()) {
      tile_ = tile;
      widths_ = {geometry_.vector_width(tile, kLoad), geometry_.vector_width(tile, kStore)};
      add_direct();
      if (geometry_.order(kLoad) == geometry_.order(kStore) ||
          volume(tile) * held_bytes_ > target_.block_shared_bytes * 3 / 4)
        continue;
      add_exchanged();
      add_skewed();
    }
    shortlist(found_, kKeptRemaps - 8);
    add_variations();
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::set<Extents> tiles() const {
    const int64_t most = std::min({kLargestTileBytes / widest_bytes_, most_slots_ * kMostThreads,
                                   int64_t{target_.block_shared_bytes} / held_bytes_ * 3 / 4});
    const int64_t least = std::min(most, kLargestTileBytes / widest_bytes_ / 5) / 4;
    std::set<Extents> tiles;
    Extents largest_small = geometry_.least_tile(0);
    for (int64_t load = 32; load <= kLargestTileBytes; load *= 2) {
      for (int64_t store = 32; store <= kLargestTileBytes; store *= 2) {
        const Extents tile = geometry_.tile_for({load, store});
        if (volume(tile) > most) break;
        if (volume(tile) >= least) tiles.insert(tile);
        if (volume(tile) > volume(largest_small)) largest_small = tile;
      }
    }
    if (tiles.empty()) return {largest_small};
    // Of tiles that are far narrower than the best on one side, none can win.
    const auto narrower = [&](const Extents& tile) {
      return std::min(
          {geometry_.contiguous_bytes(tile, kLoad), geometry_.contiguous_bytes(tile, kStore), 256.0});
    };
    const double best = narrower(std::ranges::max(tiles, {}, narrower));
    std::erase_if(tiles, [&](const Extents& tile) { return narrower(tile) < best / 2.1; });
    return tiles;
  }

  /// A patch that holds vectors of both sides.
  [[nodiscard]] std::optional<Extents> patch_for(std::array<int64_t, 2> widths) const {
    std::optional<Extents> patch = geometry_.vector_patch(tile_, kLoad, widths[kLoad]);
    const std::optional<Extents> other = geometry_.vector_patch(tile_, kStore, widths[kStore]);
    if (!patch || !other) return std::nullopt;
    for (size_t d = 0; d < tile_.size(); ++d) (*patch)[d] = std::lcm((*patch)[d], (*other)[d]);
    return volume(*patch) <= most_slots_ ? patch : std::nullopt;
  }

  [[nodiscard]] Distribution in_vectors(const Extents& tile, Side side, int64_t width) const {
    Distribution distribution = geometry_.distribution(tile, side);
    distribution.run =
        std::gcd(width, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(most_slots_))));
    return distribution;
  }

  [[nodiscard]] RemapSchedule schedule_of(const Distribution& load, const Distribution& store) const {
    RemapSchedule schedule;
    schedule.tiling.tile = tile_;
    schedule.distributions = {load, store};
    return schedule;
  }

  void add_direct() {
    if (geometry_.order(kLoad) == geometry_.order(kStore)) {
      const Distribution both = in_vectors(tile_, kStore, std::max(widths_[kLoad], widths_[kStore]));
      add(schedule_of(both, both), widths_);
      // Where the sides differ in size, full vectors of the smaller would leave gaps in the larger's
      // accesses.
      const Distribution narrow = in_vectors(tile_, kStore, std::min(widths_[kLoad], widths_[kStore]));
      if (narrow.run != both.run) add(schedule_of(narrow, narrow), widths_);
      return;
    }
    const std::set<Extents> patches{patch_for(widths_).value_or(Extents()),
                                    patch_for({1, widths_[kStore]}).value_or(Extents()),
                                    patch_for({widths_[kLoad], 1}).value_or(Extents())};
    for (const Extents& patch : patches) {
      for (const Side side : {kStore, kLoad}) {
        const Distribution both = geometry_.distribution(tile_, side, patch);
        add(schedule_of(both, both), widths_);
      }
    }
  }

  void add_exchanged() {
    const std::array plain{in_vectors(tile_, kLoad, widths_[kLoad]),
                           in_vectors(tile_, kStore, widths_[kStore])};
    RemapSchedule schedule = schedule_of(plain[kLoad], plain[kStore]);
    schedule.exchange_digits = geometry_.distribution(tile_, kLoad).digits;
    add(schedule, widths_);
    // A patch on one side is transposed in registers, so that shared memory is accessed in vectors on both.
    for (const Side side : {kLoad, kStore}) {
      std::array<int64_t, 2> widths = widths_;
      while (widths[1 - side] > 1 && !patch_for(widths)) widths[1 - side] /= 2;
      if (widths[1 - side] == 1) continue;
      RemapSchedule patched = schedule;
      patched.distributions[side] = geometry_.distribution(tile_, side, *patch_for(widths));
      patched.exchange_digits = patched.distributions[side].digits;
      add(std::move(patched), widths_);
    }
  }

  [[nodiscard]] bool may_skew(Side side) const {
    const int nearest = geometry_.order(side).front();
    const Size& stride = geometry_.dimensions()[nearest].stride_bytes[side];
    const int64_t full = kWidestAccess / geometry_.element_bytes(side);
    const auto is_linear = [](const Step& step) {
      const View* view = step.as<View>();
      return view ? std::holds_alternative<View::Permute>(view->action) ||
                        std::holds_alternative<View::Reshape>(view->action)
                  : is_pointwise(step);
    };
    const Array& array = plan_.array(side);
    return widths_[side] < full && full <= most_slots_ && stride == geometry_.element_bytes(side) &&
           tile_[nearest] % (2 * full) == 0 && geometry_.extent(nearest) >= 4 * tile_[nearest] &&
           array.alignment == kWidestAccess && !array.aliased &&
           nearest != geometry_.order(Side(1 - side)).front() &&
           std::ranges::all_of(plan_.steps, is_linear) &&
           std::ranges::all_of(array.strides, [](const Size& step) { return step.range().least >= 0; }) &&
           array.offset.range().least >= 0;
  }

  /// Rows that do not start on a vector are drawn back until they do.
  void add_skewed() {
    if (tile_.empty()) return;
    for (const int load_bytes : {0, 16}) {
      for (const int store_bytes : {0, 16, 32}) {
        if (load_bytes + store_bytes == 0 || (load_bytes != 0 && !may_skew(kLoad)) ||
            (store_bytes != 0 && !may_skew(kStore)))
          continue;
        const std::array<int64_t, 2> skew{load_bytes / geometry_.element_bytes(kLoad),
                                          store_bytes / geometry_.element_bytes(kStore)};
        std::array<int64_t, 2> widths = widths_;
        Extents loaded = tile_;
        for (const Side side : {kLoad, kStore}) {
          if (skew[side] == 0) continue;
          widths[side] = kWidestAccess / geometry_.element_bytes(side);
          loaded[geometry_.order(side).front()] += skew[side];
        }
        if (volume(loaded) % widths[kLoad] != 0 || volume(loaded) * held_bytes_ > target_.block_shared_bytes)
          continue;
        RemapSchedule schedule =
            schedule_of(in_vectors(loaded, kLoad, widths[kLoad]), in_vectors(tile_, kStore, widths[kStore]));
        schedule.exchange_digits = schedule.distributions[kLoad].digits;
        schedule.skew = skew;
        schedule.tiling.margin.resize(tile_.size());
        schedule.tiling.margin[geometry_.order(kStore).front()] = skew[kStore];
        add(std::move(schedule), widths);
      }
    }
  }

  /// Once for each number of threads that is worth trying.
  void add(RemapSchedule schedule, std::array<int64_t, 2> widths) {
    const int64_t run = std::max(schedule.distributions[kLoad].run, schedule.distributions[kStore].run);
    const int64_t elements = schedule.distributions[kStore].elements();
    int64_t last = 0;
    for (const int64_t thread_bytes : {32, 64, 128}) {
      const int64_t slots =
          std::max(std::min(thread_bytes / widest_bytes_, most_slots_) / run, int64_t{1}) * run;
      const int64_t threads = round_up(ceil_div(elements, slots), kWarp);
      if (threads > kMostThreads || std::exchange(last, threads) == threads) continue;
      schedule.team.threads = static_cast<int>(threads);
      const Work work = work_of(schedule, widths);
      schedule.shared_bytes =
          std::max(shared_budget(resident_blocks(work, target_), target_),
                   std::min<int64_t>(work.shared_bytes * 9 / 8, target_.block_shared_bytes));
      uint64_t family = mix_hash(schedule.distributions[kLoad].run, schedule.distributions[kStore].run);
      family = mix_hash(mix_hash(family, schedule.exchange_digits.size()),
                        schedule.skew[kLoad] + 64 * schedule.skew[kStore]);
      for (const int64_t extent : tile_) family = mix_hash(family, extent);
      found_.push_back({schedule,
                        kernel_cycles(work, geometry_.tile_count(tile_, schedule.tiling.margin), target_),
                        family});
    }
  }

  [[nodiscard]] Work work_of(const RemapSchedule& schedule, std::array<int64_t, 2> widths) const {
    Work work{schedule.team.threads};
    double slots = 0;
    for (const Side side : {kLoad, kStore}) {
      Walk walk = walk_of(geometry_, side, schedule.distributions[side], work.threads);
      walk.widest = widths[side];
      walk.aligned = schedule.skew[side] != 0;
      add_transfer(work, geometry_, side, tile_, walk);
      slots = std::max(slots, static_cast<double>(walk.slots));
    }
    // Tiles at the edges move only what is there, and the overlap of skewed ones comes from L2.
    double filled = 1;
    for (int d = 0; d < std::ssize(tile_); ++d)
      filled *= static_cast<double>(geometry_.extent(d)) / static_cast<double>(tile_[d]);
    const auto overlap =
        static_cast<double>(schedule.distributions[kLoad].elements()) / static_cast<double>(volume(tile_)) -
        1;
    work.memory_bytes *= filled / geometry_.tile_count(tile_, schedule.tiling.margin) / (1 + 0.4 * overlap);

    const double warps = work.threads / kWarp;
    const int packed_bytes = widths[kLoad] * held_bytes_ >= 4 ? widest_bytes_ : 4;
    work.registers = 20 + static_cast<int>(slots * packed_bytes / 4);
    work.instructions +=
        warps * (30.0 + 8.0 * static_cast<double>(tile_.size()) +
                 slots * (element_instructions_ - static_cast<double>(plan_.steps.size()) * 0.9));
    if (schedule.exchange_digits.empty()) return work;

    work.shared_bytes = schedule.distributions[kLoad].elements() * held_bytes_ * 17 / 16;
    work.waits = 200;
    const std::array runs{schedule.distributions[kLoad].run, schedule.distributions[kStore].run};
    const int64_t wide = std::min<int64_t>(std::min(runs[kLoad], runs[kStore]), kWidestAccess / held_bytes_);
    const int64_t across = runs[kLoad] > widths[kLoad] ? runs[kLoad] / widths[kLoad]
                                                       : std::max<int64_t>(runs[kStore] / widths[kStore], 1);
    add_shared_access(work, slots, held_bytes_, wide);
    add_shared_access(work, slots, held_bytes_, std::min<int64_t>(across, kWidestAccess / held_bytes_));
    if (schedule.skew[kLoad] + schedule.skew[kStore] != 0) work.instructions += warps * slots * 3;
    return work;
  }

  /// Settings that the model cannot judge are left to the tuner.
  void add_variations() {
    const Candidate<RemapSchedule> best = found_.front();
    const auto vary = [&](const auto& change) { change(found_.emplace_back(best).answer); };
    vary([](RemapSchedule& s) { s.tiling.grid_order = kLoad; });
    vary([](RemapSchedule& s) { s.hints[kLoad] = ir::CacheHint::no_l1; });
    vary([](RemapSchedule& s) { s.hints[kStore] = ir::CacheHint::streaming; });
    vary([](RemapSchedule& s) { s.hints = {ir::CacheHint::streaming, ir::CacheHint::streaming}; });
    std::rotate(found_.begin() + std::min<ptrdiff_t>(std::ssize(found_) - 4, 4), found_.end() - 4,
                found_.end());
  }

  const Geometry& geometry_;
  const KernelPlan& plan_;
  const Target& target_;
  int held_bytes_;
  int widest_bytes_;
  double element_instructions_;
  int64_t most_slots_ = 1;
  // Of the tile at hand.
  Extents tile_;
  std::array<int64_t, 2> widths_{};
  std::vector<Candidate<RemapSchedule>> found_;
};

}  // namespace

std::vector<Candidate<RemapSchedule>> remap_schedules(const Geometry& geometry, const Target& target) {
  return RemapSearch(geometry, target).search();
}

}  // namespace heddle
