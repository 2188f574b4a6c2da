// Threads either hold patches that are vectors on both sides, and need no exchange, or walk the tile once in
// each side's order.
#include "generator/schedule/patch_schedules.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "generator/cost/transfers.hpp"
#include "generator/cost/work.hpp"

namespace heddle {
namespace {

constexpr int64_t kLargestTileBytes = 40 * 1024;
constexpr int64_t kLargestDirectBytes = 64;
constexpr int64_t kUsualThreads = 320;
/// Each load takes a register, however narrow. With more, too few warps are resident to keep memory busy.
constexpr int64_t kMostThreadLoads = 80;

class PatchSearch {
 public:
  explicit PatchSearch(RemapSearch& search)
      : search_(search),
        geometry_(search.geometry()),
        held_bytes_(bytes_of(geometry_.kernel().steps[geometry_.kernel().edge_of(kLoad)].dtype)),
        widest_bytes_(search.widest_bytes()),
        most_slots_(search.most_slots()) {}

  void search() {
    for (const Extents& tile : search_.tiles(kLargestTileBytes)) {
      tile_ = tile;
      widths_ = {geometry_.vector_width(tile, kLoad), geometry_.vector_width(tile, kStore)};
      if (!is_worth_dividing()) continue;
      add_direct();
      if (geometry_.order(kLoad) != geometry_.order(kStore) &&
          volume(tile) * held_bytes_ <= search_.target().exchange_bytes())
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

  [[nodiscard]] Distribution in_vectors(const Extents& tile, PortId port, int64_t width) const {
    Distribution distribution = geometry_.distribution(tile, port);
    distribution.run =
        std::gcd(width, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(most_slots_))));
    return distribution;
  }

  [[nodiscard]] PatchSchedule schedule_of(const Distribution& load, const Distribution& store) const {
    PatchSchedule schedule;
    schedule.tiling.tile = tile_;
    schedule.distributions = {load, store};
    return schedule;
  }

  /// A port that does not lead is staged if the threads that work on its elements would step across its rows.
  void place_further_ports(PatchSchedule& schedule) const {
    const FusedKernel& kernel = geometry_.kernel();
    const bool is_exchanged = !schedule.exchange_digits.empty();
    schedule.staged = {false, is_exchanged};
    for (PortId port = kStore + 1; port < geometry_.ports(); ++port) {
      const Port& further = kernel.ports[port];
      // Without an exchange, threads hold patches that suit both leading ports.
      const auto suits = [&](Side side) { return !geometry_.lies_across(port, side); };
      const bool is_suited =
          !is_exchanged ? suits(kLoad) || suits(kStore) : suits(placed_like(further, schedule));
      schedule.staged.push_back(
          !is_suited && can_stage(kernel, port) &&
          volume(tile_) *
                  bytes_of(kernel.steps[further.is_store ? kernel.edge_of(port) : further.step].dtype) <=
              search_.target().exchange_bytes());
      schedule.distributions.push_back(in_vectors(tile_, port, geometry_.vector_width(tile_, port)));
    }
  }

  /// The leading port in whose order a port is accessed, if it is not staged.
  [[nodiscard]] Side placed_like(const Port& port, const PatchSchedule& schedule) const {
    const std::optional<PortId> own = geometry_.kernel().segments[port.segment].port;
    return port.is_store || !(*own < schedule.staged.size() && schedule.staged[*own]) ? kLoad : kStore;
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
    PatchSchedule schedule = schedule_of(plain[kLoad], plain[kStore]);
    schedule.exchange_digits = geometry_.distribution(tile_, kLoad).digits;
    add(schedule);
    // A patch on one side is transposed in registers, so that shared memory is accessed in vectors on both.
    for (const Side side : {kLoad, kStore}) {
      std::array<int64_t, 2> widths = widths_;
      while (widths[1 - side] > 1 && !patch_for(widths)) widths[1 - side] /= 2;
      if (widths[1 - side] == 1) continue;
      PatchSchedule patched = schedule;
      patched.distributions[side] = geometry_.distribution(tile_, side, *patch_for(widths));
      patched.exchange_digits = patched.distributions[side].digits;
      add(std::move(patched));
    }
  }

  /// Once for each number of threads that is worth trying.
  void add(PatchSchedule schedule) {
    place_further_ports(schedule);
    const int64_t run = std::max(schedule.distributions[kLoad].run, schedule.distributions[kStore].run);
    const int64_t elements = schedule.distributions[kStore].elements();
    const int64_t most_slots = std::min(most_slots_, kMostThreadLoads * widths_[kLoad]);
    if (run > most_slots && most_slots < most_slots_) return;
    int64_t last = 0;
    for (const int64_t thread_bytes : {kMostThreadBytes / 4, kMostThreadBytes / 2, kMostThreadBytes}) {
      const int64_t slots =
          std::max(std::min(thread_bytes / widest_bytes_, most_slots) / run, int64_t{1}) * run;
      const int64_t threads = round_up(ceil_div(elements, slots), kWarp);
      // A multiprocessor has room for few large blocks, and stands idle between them.
      if (threads > (thread_bytes < kMostThreadBytes ? kUsualThreads : kMostThreads) ||
          std::exchange(last, threads) == threads)
        continue;
      schedule.team.threads = static_cast<int>(threads);
      keep(schedule);
      if (threads == kWarp && !schedule.exchange_digits.empty() && elements % (kWarp * run) == 0) {
        PatchSchedule shuffled = schedule;
        shuffled.by_shuffles = true;
        keep(std::move(shuffled));
      }
    }
  }

  void keep(PatchSchedule schedule) {
    for (Distribution& distribution : schedule.distributions) {
      // Whole vectors take few rounds, and are better off starting on a sector.
      if (!schedule.exchange_digits.empty() && distribution.run * held_bytes_ < kWidestAccess)
        keep_to_rows(distribution, schedule.team.threads);
    }
    const Work work = count_work(geometry_, elaborate(geometry_.kernel(), schedule));
    const uint64_t family = mix_hash(schedule.exchange_digits.size(), schedule.by_shuffles ? 1 : 0);
    search_.keep(std::move(schedule), work, family);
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
