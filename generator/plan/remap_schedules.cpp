// A remap's tile is grown along the memory order of both sides. Threads then either hold patches that are
// vectors on both sides, and need no exchange, or walk the tile once in each side's order.
#include "generator/plan/remap_schedules.hpp"

#include <bit>
#include <numeric>
#include <set>
#include <utility>

#include "generator/plan/transfers.hpp"

namespace heddle {
namespace {

constexpr size_t kKeptRemaps = 56;
constexpr int64_t kLargestTileBytes = 40 * 1024;
constexpr int64_t kLargestDirectBytes = 64;
constexpr int64_t kUsualThreads = 320;
constexpr int64_t kMostThreadBytes = 128;
/// Bounds the code of a costly `map`, which is repeated for each of a thread's elements.
constexpr double kMostThreadInstructions = 6000;
/// With fewer for each element, the registers that a kernel needs can be foreseen.
constexpr double kLightInstructions = 40;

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
    const int64_t least = std::min(most, kLargestTileBytes / widest_bytes_ / 5) / 6;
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
      // Lanes follow the destination, which minds gaps more. A large patch would leave wide ones in the
      // source.
      const Distribution both = geometry_.distribution(tile_, kStore, patch);
      if (both.run * held_bytes_ <= kLargestDirectBytes) add(schedule_of(both, both), widths_);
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
           array.offset.range().least >= 0 && (side == kStore || geometry_.has_true_strides(tile_, side));
  }

  /// Rows that do not start on a vector are drawn back until they do, and stored ones until they start on a
  /// sector. Stored words keep clear of each other's banks more easily than whole vectors.
  void add_skewed() {
    if (tile_.empty()) return;
    const std::array may{may_skew(kLoad), may_skew(kStore)};
    for (const int load_bytes : {0, kWidestAccess}) {
      for (const int store_bytes : {0, 4, kWidestAccess}) {
        if (store_bytes == 0 && may[kStore]) continue;
        const auto suits = [&](Side side, int bytes) {
          return bytes == 0 || (may[side] && bytes >= geometry_.element_bytes(side) * widths_[side]);
        };
        if (load_bytes + store_bytes > 0 && suits(kLoad, load_bytes) && suits(kStore, store_bytes))
          add_skewed(
              {load_bytes / geometry_.element_bytes(kLoad), store_bytes / geometry_.element_bytes(kStore)});
      }
    }
  }

  /// A side whose width is 0 is not skewed.
  void add_skewed(std::array<int64_t, 2> widths) {
    const std::array<int64_t, 2> skew{
        widths[kLoad], widths[kStore] == 0 ? 0 : kSectorBytes / geometry_.element_bytes(kStore)};
    Extents loaded = tile_;
    for (const Side side : {kLoad, kStore}) {
      if (skew[side] == 0) widths[side] = widths_[side];
      loaded[geometry_.order(side).front()] += skew[side];
    }
    if (volume(loaded) % widths[kLoad] != 0 || volume(loaded) * held_bytes_ * 2 > shared_budget(1, target_))
      return;
    RemapSchedule schedule =
        schedule_of(in_vectors(loaded, kLoad, widths[kLoad]), in_vectors(tile_, kStore, widths[kStore]));
    // Neighbouring lanes read rows that are a store's width apart, so padding needs a place there.
    const Extents patch = geometry_.vector_patch(loaded, kStore, widths[kStore]).value_or(Extents());
    schedule.exchange_digits = geometry_.distribution(loaded, kLoad, patch).digits;
    schedule.skew = skew;
    schedule.tiling.margin.resize(tile_.size());
    schedule.tiling.margin[geometry_.order(kStore).front()] = skew[kStore];
    add(std::move(schedule), widths);
  }

  /// Once for each number of threads that is worth trying.
  void add(RemapSchedule schedule, std::array<int64_t, 2> widths) {
    const int64_t run = std::max(schedule.distributions[kLoad].run, schedule.distributions[kStore].run);
    const int64_t elements = schedule.distributions[kStore].elements();
    int64_t last = 0;
    for (const int64_t thread_bytes : {kMostThreadBytes / 4, kMostThreadBytes / 2, kMostThreadBytes}) {
      const int64_t slots =
          std::max(std::min(thread_bytes / widest_bytes_, most_slots_) / run, int64_t{1}) * run;
      const int64_t threads = round_up(ceil_div(elements, slots), kWarp);
      // A multiprocessor has room for few large blocks, and stands idle between them.
      if (threads > (thread_bytes < kMostThreadBytes ? kUsualThreads : kMostThreads) ||
          std::exchange(last, threads) == threads)
        continue;
      schedule.team.threads = static_cast<int>(threads);
      keep(schedule, widths);
      const bool is_skewed = schedule.skew[kLoad] + schedule.skew[kStore] != 0;
      if (threads == kWarp && !schedule.exchange_digits.empty() && !is_skewed &&
          elements % (kWarp * run) == 0)
        shuffled_.emplace_back(found_.back()).answer.by_shuffles = true;
    }
  }

  /// Settles what follows from the team, and puts a cost on the schedule.
  void keep(RemapSchedule schedule, std::array<int64_t, 2> widths) {
    for (Distribution& distribution : schedule.distributions) {
      // Whole vectors take few rounds, and are better off starting on a sector.
      if (!schedule.exchange_digits.empty() && distribution.run * held_bytes_ < kWidestAccess)
        keep_to_rows(distribution, schedule.team.threads);
    }
    const Work work = work_of(schedule, widths);
    schedule.shared_bytes = std::max(shared_budget(resident_blocks(work, target_), target_),
                                     std::min(work.shared_bytes * 9 / 8, shared_budget(1, target_)));
    // Left to itself, the compiler saves registers that nobody needs, by waiting for loads in two batches.
    const Work roomy{.threads = work.threads, .registers = std::max(work.registers * 5 / 4, 56)};
    if (element_instructions_ < kLightInstructions)
      schedule.min_resident_blocks = resident_blocks(roomy, target_);

    uint64_t family = mix_hash(schedule.distributions[kLoad].run, schedule.distributions[kStore].run);
    family = mix_hash(mix_hash(family, schedule.exchange_digits.size()),
                      schedule.skew[kLoad] + 64 * schedule.skew[kStore]);
    for (const int64_t extent : tile_) family = mix_hash(family, extent);
    // Of two schedules that memory holds to the same time, the one with less to do is the safer.
    const double busy = work.wavefronts * 128 / work.transfers[kLoad].bytes;
    const double cost = kernel_cycles(work, geometry_, schedule, target_) * (1 + 0.004 * busy);
    found_.push_back({std::move(schedule), cost, family});
  }

  [[nodiscard]] Work work_of(const RemapSchedule& schedule, std::array<int64_t, 2> widths) const {
    Work work{schedule.team.threads};
    double slots = 0;
    for (const Side side : {kLoad, kStore}) {
      Walk walk = walk_of(geometry_, side, schedule.distributions[side], work.threads);
      walk.widest = widths[side];
      walk.alignment = schedule.skew[side] * geometry_.element_bytes(side);
      add_transfer(work, geometry_, side, tile_, walk);
      slots = std::max(slots, static_cast<double>(walk.slots));
      add_divisions(work, schedule.distributions[side]);
    }
    // Where skewed tiles overlap, the second to come finds the data in L2.
    work.table_bytes = work.transfers[kLoad].bytes;
    work.transfers[kLoad].bytes = static_cast<double>(volume(tile_) * geometry_.element_bytes(kLoad));
    work.table_bytes -= work.transfers[kLoad].bytes;

    const double warps = work.threads / kWarp;
    const int packed_bytes = widths[kLoad] * held_bytes_ >= 4 ? widest_bytes_ : 4;
    work.registers = 20 + static_cast<int>(slots * packed_bytes / 4);
    work.instructions +=
        warps * (30.0 + 8.0 * static_cast<double>(tile_.size()) +
                 slots * (element_instructions_ - static_cast<double>(plan_.steps.size()) * 0.9));
    if (!schedule.exchange_digits.empty()) add_exchange(work, schedule, widths, slots);
    return work;
  }

  /// One side of the exchange has whole vectors, and the other too if it holds a patch.
  void add_exchange(Work& work, const RemapSchedule& schedule, std::array<int64_t, 2> widths,
                    double slots) const {
    work.shared_bytes = schedule.distributions[kLoad].elements() * held_bytes_ * 17 / 16;
    work.barriers = 1;
    const int64_t most = kWidestAccess / held_bytes_;
    const std::array runs{schedule.distributions[kLoad].run, schedule.distributions[kStore].run};
    const int64_t across = std::max({runs[kLoad] / widths[kLoad], runs[kStore] / widths[kStore], int64_t{1}});
    const bool is_skewed = schedule.skew[kLoad] != 0;
    add_shared_access(work, slots, held_bytes_,
                      std::min({runs[kLoad], runs[is_skewed ? kLoad : kStore], most}));
    add_shared_access(work, slots, held_bytes_, std::min(across, most));
    if (across > 1) return;
    // Lanes that step across the other side's vectors reach only every few banks.
    const double accesses = slots * work.threads / kWarp;
    const int64_t words = std::min(runs[kLoad], runs[kStore]) * held_bytes_ / std::max(held_bytes_, 4);
    work.wavefronts +=
        accesses * std::max(held_bytes_ / 4, 1) * static_cast<double>(std::max<int64_t>(words - 1, 0));
    // Elements that cross one by one take a register each, however narrow.
    work.registers = std::max(work.registers, 20 + static_cast<int>(slots));
    if (schedule.skew[kLoad] + schedule.skew[kStore] != 0 || held_bytes_ < 4)
      work.instructions += accesses * 2;
  }

  /// Settings that the model cannot judge are left to the tuner.
  void add_variations() {
    Candidate<RemapSchedule> reordered = found_.front();
    reordered.answer.tiling.grid_order = kLoad;
    // Short rows that start anywhere share much of their sectors with the next tile along the source. Stored
    // ones that do so suffer more, and keep the grid to themselves.
    const Extents& tile = reordered.answer.tiling.tile;
    const auto is_ragged = [&](Side side) {
      return geometry_.vector_width(tile, side) * geometry_.element_bytes(side) < 4;
    };
    const bool shares_sectors = !reordered.answer.exchange_digits.empty() &&
                                geometry_.contiguous_bytes(tile, kLoad) <= 128 && is_ragged(kLoad) &&
                                (reordered.answer.skew[kStore] != 0 || !is_ragged(kStore));
    found_.insert(found_.begin() + std::min<ptrdiff_t>(std::ssize(found_), shares_sectors ? 0 : 4),
                  std::move(reordered));
    if (!shuffled_.empty()) shortlist(shuffled_, 2);
    found_.insert(found_.begin() + std::min<ptrdiff_t>(std::ssize(found_), 6), shuffled_.begin(),
                  shuffled_.end());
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
  std::vector<Candidate<RemapSchedule>> shuffled_;
};

}  // namespace

std::vector<Candidate<RemapSchedule>> remap_schedules(const Geometry& geometry, const Target& target) {
  return RemapSearch(geometry, target).search();
}

}  // namespace heddle
