// Threads either hold patches that are vectors on both sides, and need no exchange, or walk the tile once in
// each side's order.
#include "generator/schedule/patch_schedules.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "generator/cost/transfers.hpp"

namespace heddle {
namespace {

constexpr int64_t kLargestTileBytes = 40 * 1024;
constexpr int64_t kLargestDirectBytes = 64;
constexpr int64_t kUsualThreads = 320;

class PatchSearch {
 public:
  explicit PatchSearch(RemapSearch& search)
      : search_(search),
        geometry_(search.geometry()),
        held_bytes_(bytes_of(geometry_.plan().dtype_at(geometry_.plan().load_end))),
        widest_bytes_(search.widest_bytes()),
        most_slots_(search.most_slots()) {}

  void search() {
    for (const Extents& tile : search_.tiles(kLargestTileBytes)) {
      tile_ = tile;
      widths_ = {geometry_.vector_width(tile, kLoad), geometry_.vector_width(tile, kStore)};
      if (!is_worth_dividing()) continue;
      add_direct();
      if (geometry_.order(kLoad) != geometry_.order(kStore) &&
          volume(tile) * held_bytes_ <= search_.target().block_shared_bytes * 3 / 4)
        add_exchanged();
    }
  }

 private:
  /// Uneven dimensions pay for their divisions only with whole vectors on both sides.
  [[nodiscard]] bool is_worth_dividing() const {
    const auto is_full = [&](Side side) {
      return widths_[side] * geometry_.element_bytes(side) == kWidestAccess;
    };
    return !is_uneven(geometry_.dimensions()) || (is_full(kLoad) && is_full(kStore));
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
      add(schedule_of(both, both));
      // Where the sides differ in size, full vectors of the smaller would leave gaps in the larger's
      // accesses.
      const Distribution narrow = in_vectors(tile_, kStore, std::min(widths_[kLoad], widths_[kStore]));
      if (narrow.run != both.run) add(schedule_of(narrow, narrow));
      return;
    }
    const std::set<Extents> patches{patch_for(widths_).value_or(Extents()),
                                    patch_for({1, widths_[kStore]}).value_or(Extents()),
                                    patch_for({widths_[kLoad], 1}).value_or(Extents())};
    for (const Extents& patch : patches) {
      // Lanes follow the destination, which minds gaps more. A large patch would leave wide ones in the
      // source.
      const Distribution both = geometry_.distribution(tile_, kStore, patch);
      if (both.run * held_bytes_ <= kLargestDirectBytes) add(schedule_of(both, both));
    }
  }

  void add_exchanged() {
    const std::array plain{in_vectors(tile_, kLoad, widths_[kLoad]),
                           in_vectors(tile_, kStore, widths_[kStore])};
    RemapSchedule schedule = schedule_of(plain[kLoad], plain[kStore]);
    schedule.exchange_digits = geometry_.distribution(tile_, kLoad).digits;
    add(schedule);
    // A patch on one side is transposed in registers, so that shared memory is accessed in vectors on both.
    for (const Side side : {kLoad, kStore}) {
      std::array<int64_t, 2> widths = widths_;
      while (widths[1 - side] > 1 && !patch_for(widths)) widths[1 - side] /= 2;
      if (widths[1 - side] == 1) continue;
      RemapSchedule patched = schedule;
      patched.distributions[side] = geometry_.distribution(tile_, side, *patch_for(widths));
      patched.exchange_digits = patched.distributions[side].digits;
      add(std::move(patched));
    }
  }

  /// Once for each number of threads that is worth trying.
  void add(RemapSchedule schedule) {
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
      keep(schedule);
      if (threads == kWarp && !schedule.exchange_digits.empty() && elements % (kWarp * run) == 0) {
        RemapSchedule shuffled = schedule;
        shuffled.by_shuffles = true;
        keep(std::move(shuffled));
      }
    }
  }

  void keep(RemapSchedule schedule) {
    for (Distribution& distribution : schedule.distributions) {
      // Whole vectors take few rounds, and are better off starting on a sector.
      if (!schedule.exchange_digits.empty() && distribution.run * held_bytes_ < kWidestAccess)
        keep_to_rows(distribution, schedule.team.threads);
    }
    Work work = work_of(schedule);
    // Shuffles measure the same as shared memory, and are left to the tuner.
    if (schedule.by_shuffles) work.instructions *= 1.01;
    const uint64_t family = mix_hash(schedule.exchange_digits.size(), schedule.by_shuffles ? 1 : 0);
    search_.keep(std::move(schedule), work, family);
  }

  [[nodiscard]] Work work_of(const RemapSchedule& schedule) const {
    Work work{schedule.team.threads};
    double slots = 0;
    for (const Side side : {kLoad, kStore}) {
      Walk walk = walk_of(geometry_, side, schedule.distributions[side], work.threads);
      walk.widest = widths_[side];
      add_transfer(work, geometry_, side, tile_, walk);
      slots = std::max(slots, static_cast<double>(walk.slots));
      add_divisions(work, schedule.distributions[side]);
    }
    const int packed_bytes = widths_[kLoad] * held_bytes_ >= 4 ? widest_bytes_ : 4;
    work.registers = 20 + static_cast<int>(slots * packed_bytes / 4);
    search_.add_steps(work, slots);
    if (!schedule.exchange_digits.empty()) add_exchange(work, schedule, slots);
    return work;
  }

  /// One side of the exchange has whole vectors, and the other too if it holds a patch.
  void add_exchange(Work& work, const RemapSchedule& schedule, double slots) const {
    work.shared_bytes = schedule.distributions[kLoad].elements() * held_bytes_ * 17 / 16;
    work.barriers = 1;
    const int64_t most = kWidestAccess / held_bytes_;
    const std::array runs{schedule.distributions[kLoad].run, schedule.distributions[kStore].run};
    const int64_t across =
        std::max({runs[kLoad] / widths_[kLoad], runs[kStore] / widths_[kStore], int64_t{1}});
    add_shared_access(work, slots, held_bytes_, std::min({runs[kLoad], runs[kStore], most}));
    add_shared_access(work, slots, held_bytes_, std::min(across, most));
    if (across > 1) return;
    // Lanes that step across the other side's vectors reach only every few banks.
    const double accesses = slots * work.threads / kWarp;
    const int64_t words = std::min(runs[kLoad], runs[kStore]) * held_bytes_ / std::max(held_bytes_, 4);
    work.wavefronts +=
        accesses * std::max(held_bytes_ / 4, 1) * static_cast<double>(std::max<int64_t>(words - 1, 0));
    // Elements that cross one by one take a register each, however narrow.
    work.registers = std::max(work.registers, 20 + static_cast<int>(slots));
    if (held_bytes_ < 4) work.instructions += accesses * 2;
    // In a vector that runs on into the next row, each element has a place of its own to work out.
    for (const Distribution& side : schedule.distributions) {
      if (side.digits.front().extent % side.run == 0 || side.digits.front().extent < side.run) continue;
      work.instructions += accesses;
    }
  }

  RemapSearch& search_;
  const Geometry& geometry_;
  int held_bytes_;
  int widest_bytes_;
  int64_t most_slots_;
  // Of the tile at hand.
  Extents tile_;
  std::array<int64_t, 2> widths_{};
};

}  // namespace

void add_patch_schedules(RemapSearch& search) { PatchSearch(search).search(); }

}  // namespace heddle
