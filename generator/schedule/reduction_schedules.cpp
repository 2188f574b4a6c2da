// The search runs over what a thread holds side by side, then the team and its shape, then how many rounds
// make a tile. A thread either takes vectors in the source's order, or takes the terms of a few neighbouring
// results, which then need no other thread and share their loads.
#include "generator/schedule/reduction_schedules.hpp"

#include <algorithm>
#include <numeric>

#include "generator/cost/cost.hpp"
#include "generator/cost/features.hpp"
#include "generator/cost/work.hpp"
#include "generator/fuse/room.hpp"
#include "generator/schedule/distributions.hpp"
#include "generator/schedule/parts.hpp"
#include "generator/tile/halo.hpp"
#include "generator/tile/spreading.hpp"

namespace heddle {
namespace {

constexpr size_t kKeptReductions = 32;
/// A dimension this short is not worth sharing among threads.
constexpr int64_t kShortExtent = 16;
constexpr int64_t kMostResults = 32;  ///< Of a patch.
constexpr int64_t kLeastProductRows = 1024;
/// A short turn may be over before what it asked for has come.
constexpr int kPrefetchedTurns = 2;
/// These bound a thread's code, which is repeated for each of its slots.
constexpr double kMostTurnInstructions = 6000;
constexpr double kMostSharingSlots = 1100;
constexpr double kMostSeparateSlots = 128;

class ReductionSearch {
 public:
  ReductionSearch(const Geometry& geometry, const Target& target)
      : geometry_(geometry),
        kernel_(geometry.kernel()),
        target_(target),
        bytes_(geometry.element_bytes(kLoad)) {
    const StepId terms = kernel_.edge_of(kLoad);
    for (int d = 0; d < std::ssize(geometry.dimensions()); ++d) extents_.push_back(geometry.extent(d));
    extents_ = geometry.tile_at(extents_, terms);
    double each = 1;
    for (const Step& step : kernel_.steps) {
      if (!step.as<View>())
        each += instructions_of({&step, 1}) *
                std::min(2 * step.elements() / kernel_.steps[terms].elements(), 1.0);
    }
    for (PortId port = 0; port < geometry.ports(); ++port)
      shares_loads_ = shares_loads_ || (!kernel_.ports[port].is_store && kernel_.distinct_share(port) <= 0.5);
    most_slots_ =
        std::clamp(kMostTurnInstructions / each, 1.0, shares_loads_ ? kMostSharingSlots : kMostSeparateSlots);
  }

  std::vector<Candidate<Schedule>> search() {
    const bool multiplies = multiplies_matrices(kernel_);
    if (multiplies && !is_looped(geometry_.order(kLoad).front()) &&
        extents_[geometry_.order(kLoad).front()] >= kLeastProductRows)
      add_outer_products();
    if (found_.empty()) {
      add_plain_tiles();
      if (multiplies) add_product_tiles({8, 16}, {{8, 8}, {8, 4}, {4, 8}, {4, 4}}, {4, 6, 10});
    }
    // Only whole axes can leave no other.
    if (found_.empty())
      add({Extents(extents_.size(), 1)}, kMostThreads, geometry_.least_tile(kernel_.edge_of(kLoad)), false);
    shortlist(found_, kKeptReductions);
    for (Candidate<Schedule>& candidate : found_) geometry_.complete(tiles_of(candidate.answer).tiling);
    return std::move(found_);
  }

 private:
  void add_plain_tiles() {
    for (const Extents& patch : patches()) {
      for (const int threads : {128, 256, 512, kMostThreads}) {
        for (const int64_t row_threads : {8, kWarp, kMostThreads}) add_tiles({patch, row_threads}, threads);
      }
    }
    add_transposing_tiles();
  }

  [[nodiscard]] bool is_looped(int d) const { return geometry_.dimensions()[d].looped; }

  /// The least that is made of whole vectors, if they were aligned.
  [[nodiscard]] Extents vector_patch(int64_t width) const {
    Extents patch(extents_.size(), 1);
    for (const int d : geometry_.order(kLoad)) {
      const bool is_short = extents_[d] <= kShortExtent &&
                            (extents_[d] % width != 0 ||
                             (d == geometry_.order(kLoad).front() && extents_[d] * bytes_ <= kSectorBytes));
      patch[d] = is_short ? extents_[d] : std::min(width, extents_[d]);
      width /= std::gcd(width, patch[d]);
    }
    return patch;
  }

  /// Up to `most` terms of one result, along the dimensions in that order. Neighbours share their loads only
  /// if no turn overhangs, so a divisor is best.
  [[nodiscard]] Extents terms_patch(const std::vector<int>& order, int64_t most) const {
    Extents patch(extents_.size(), 1);
    for (const int d : order) {
      if (!is_looped(d)) continue;
      patch[d] = std::min(extents_[d], most);
      while (extents_[d] % patch[d] != 0) --patch[d];
      if (3 * patch[d] < most && extents_[d] > 4 * most) patch[d] = most;
      most /= patch[d];
    }
    return patch;
  }

  [[nodiscard]] std::set<Extents> patches() const {
    const int64_t widest = std::max(kWidestAccess / bytes_, 1);
    const std::vector<int>& order = geometry_.order(kLoad);
    std::vector<int> kept = order;
    std::erase_if(kept, [&](int d) { return is_looped(d) || extents_[d] == 1; });
    std::set<Extents> all;
    for (const int64_t terms : {8, 16, 32, 72}) {
      if (!kernel_.looped.empty() && !kept.empty())
        all.insert({terms_patch(order, terms), terms_patch({order.rbegin(), order.rend()}, terms)});
    }
    for (const int d : kept) {
      std::set<int64_t> counts = d == kept.front() ? std::set<int64_t>{2, 4, widest} : std::set<int64_t>();
      if (shares_loads_) counts.insert({4, 8, 16});
      for (const Extents& smaller : std::set(all)) {
        for (const int64_t count : counts) {
          Extents patch = smaller;
          patch[d] = std::min(count, extents_[d]);
          int64_t results = 1;
          for (const int along : kept) results *= patch[along];
          if (results <= kMostResults && static_cast<double>(volume(patch)) <= most_slots_)
            all.insert(std::move(patch));
        }
      }
    }
    all.insert({vector_patch(1), vector_patch(widest), vector_patch(std::max<int64_t>(widest / 2, 1))});
    return all;
  }

  void add_tiles(const Spreading& spreading, int threads) {
    const Extents lanes = threads_along(geometry_, kLoad, extents_, spreading, threads);
    const int64_t held = volume(spreading.patch);
    // A large patch needs registers that a large team does not have.
    if (held > 2 * kShortExtent && (threads > 128 || spreading.row_threads < kWarp)) return;
    std::vector<int> order = geometry_.order(kLoad);
    std::stable_partition(order.begin(), order.end(),
                          [&](int d) { return geometry_.dimensions()[d].whole || is_looped(d); });
    for (const int64_t thread_bytes : {32, 64, 128}) {
      int64_t rounds =
          std::max<int64_t>(std::min(thread_bytes / bytes_, static_cast<int64_t>(most_slots_)) / held, 1);
      Extents tile(extents_.size());
      for (const int d : order) {
        const int64_t round = spreading.patch[d] * lanes[d];
        const int64_t needed = ceil_div(extents_[d], round);
        const int64_t taken =
            geometry_.dimensions()[d].whole ? needed : ceil_div(needed, ceil_div(needed, rounds));
        tile[d] = std::min(round * taken, extents_[d]);
        rounds = std::max<int64_t>(rounds / taken, 1);
      }
      add(spreading, static_cast<int>(round_up(volume(lanes), kWarp)), tile, true);
    }
  }

  /// A large port that lies across the terms needs rows of its own in the tile, as in a remap.
  void add_transposing_tiles() {
    constexpr int64_t kMostTileBytes = 40 * 1024;
    bool transposes = false;
    for (PortId port = kStore; port < geometry_.ports(); ++port)
      transposes = transposes || is_worth_staging(port);
    if (!transposes) return;
    for (const int64_t load : {64, 128, 256, 512}) {
      for (const int64_t store : {64, 128, 256}) {
        const Extents tile = geometry_.tile_for({load, store});
        if (volume(tile) * bytes_ > kMostTileBytes) continue;
        for (const int threads : {128, 256, 512})
          add({vector_patch(std::max(kWidestAccess / bytes_, 1))}, threads, tile, true);
      }
    }
  }

  /// Each thread has a block of results to itself: some rows of the leading load, by some of the columns that
  /// repeat those. Lanes take neighbouring rows, so that all of a warp want the same of the other factor.
  void add_product_tiles(const Extents& terms_in_turn, const std::vector<std::pair<int64_t, int64_t>>& blocks,
                         const Extents& warp_limits) {
    const std::vector<int>& order = geometry_.order(kLoad);
    const auto first_kept = [&](bool repeats) {
      return std::ranges::find_if(order, [&](int d) {
        return !is_looped(d) && extents_[d] > 1 &&
               (geometry_.dimensions()[d].stride_bytes[kLoad] == 0) == repeats;
      });
    };
    const auto rows = first_kept(false);
    const auto columns = first_kept(true);
    if (rows == order.end() || columns == order.end() || !kernel_.whole.empty()) return;
    for (const int64_t terms : terms_in_turn) {
      for (const auto& [own_rows, own_columns] : blocks) {
        for (const int64_t most_warps : warp_limits) {
          Extents patch(extents_.size(), 1);
          for (const int d : order) {
            if (is_looped(d)) patch[d] = std::min(extents_[d], terms / volume(patch));
          }
          patch[*columns] = std::min(own_columns, extents_[*columns]);
          const int64_t patches = ceil_div(extents_[*columns], patch[*columns]);
          const int64_t warps = ceil_div(patches, ceil_div(patches, most_warps));
          Extents tile = patch;
          tile[*rows] = std::min(own_rows * kWarp, extents_[*rows]);
          tile[*columns] = std::min(warps * patch[*columns], extents_[*columns]);
          add({patch, kWarp}, static_cast<int>(warps * kWarp), tile, true);
        }
      }
    }
  }

  /// With long rows of results side by side in memory, nothing beats a few rows by many columns for each
  /// thread, with the columns' factor in shared memory. Those leave room for few warps, and each turn would
  /// wait for memory if it had not been asked for.
  void add_outer_products() {
    const int64_t words = std::max(bytes_of(kernel_.steps[kernel_.edge_of(kLoad)].dtype) / 4, 1);
    add_product_tiles({12 / std::min<int64_t>(words, 3)}, {{4, 20 / words}, {4, 16 / words}}, {4, 2});
    const auto lacks_halo = [](const Candidate<Schedule>& one) {
      return std::get<ReductionSchedule>(one.answer).halo.value_or(kLoad) == kLoad;
    };
    if (!std::ranges::all_of(found_, lacks_halo)) std::erase_if(found_, lacks_halo);
    if (!target_.bulk_prefetch || kernel_.looped.empty() || kernel_.is_indexed(kLoad) ||
        !kernel_.ports[kLoad].array.takes_prefetches())
      return;
    for (Candidate<Schedule>& candidate : found_) {
      auto schedule = std::get<ReductionSchedule>(candidate.answer);
      if (schedule.halo == kLoad) continue;
      schedule.prefetched = {kLoad};
      schedule.prefetch_distance = kPrefetchedTurns;
      candidate = candidate_of(std::move(schedule));
    }
  }

  /// Whether the port's order and the terms' part ways within a sector.
  [[nodiscard]] bool lies_across_terms(PortId port) const {
    int64_t bytes = geometry_.element_bytes(port);
    for (size_t i = 0; i < extents_.size() && bytes < kSectorBytes; ++i) {
      const int d = geometry_.order(kLoad)[i];
      if (geometry_.order(port)[i] != d) return geometry_.dimensions()[d].stride_bytes[port] != 0;
      bytes *= extents_[d];
    }
    return false;
  }

  [[nodiscard]] bool is_worth_staging(PortId port) const {
    return can_stage(kernel_, port) && !kernel_.is_result(port) && lies_across_terms(port) &&
           kernel_.distinct_share(port) == 1;
  }

  void add(const Spreading& spreading, int threads, const Extents& tile, bool is_optional) {
    ReductionSchedule schedule;
    schedule.spreading = spreading;
    schedule.tiling.tile = tile;
    schedule.team.threads = threads;
    const Distribution loaded = spread(geometry_, kLoad, tile, spreading, threads);
    const Extents lanes = threads_along(geometry_, kLoad, tile, spreading, threads);
    if (is_optional && (Placement{&loaded}.slots(threads) > most_slots_ ||
                        !tried_.emplace(tile, spreading.patch, lanes).second))
      return;
    spread_terms(geometry_, schedule, spreading, kLoad);
    for (PortId port = 0; port < geometry_.ports(); ++port) {
      const bool lies_alike = geometry_.tile_of(tile, port) == tile && !lies_across_terms(port);
      schedule.distributions.push_back(lies_alike ? loaded : staging_of(geometry_, schedule, port));
    }
    schedule.staged.resize(geometry_.ports());
    schedule.shared_bytes = shared_budget(1, target_);
    Candidate<Schedule> best = candidate_of(schedule);
    for (PortId port = kStore; port < geometry_.ports(); ++port) {
      if (!is_worth_staging(port)) continue;
      schedule.staged[port] = true;
      Candidate<Schedule> staged = candidate_of(schedule);
      schedule.staged[port] = staged.cost < best.cost;
      if (staged.cost < best.cost) best = std::move(staged);
    }
    if (best.cost < HUGE_VAL) found_.push_back(std::move(best));
    for (PortId port = 0; port < geometry_.ports(); ++port) {
      if (kernel_.ports[port].segment != 0 || (port != kLoad && !multiplies_matrices(kernel_))) continue;
      const std::optional<Halo> halo = find_halo(kernel_, geometry_.tiling(tile), port);
      if (!halo || 2 * volume(halo->extents) > volume(tile)) continue;
      schedule.halo = port;
      if (best = candidate_of(schedule); best.cost < HUGE_VAL) found_.push_back(std::move(best));
    }
  }

  [[nodiscard]] Candidate<Schedule> candidate_of(ReductionSchedule schedule) const {
    const auto count = [&] {
      Work work = count_work(geometry_, elaborate(kernel_, schedule));
      work.shared_bytes = with_usual_padding(work.shared_bytes);
      return work;
    };
    Work work = count();
    if (work.shared_bytes > schedule.shared_bytes) return {schedule, HUGE_VAL};
    if (choose_parts(geometry_, schedule.tiling, resident_blocks(work, target_), target_)) work = count();
    KernelFeatures features = kernel_features(std::move(work), geometry_, schedule, target_);
    schedule.min_resident_blocks = features.resident;
    schedule.shared_bytes = shared_budget(features.resident, target_);
    const double cost = cost_of(features, target_.weights());
    uint64_t family = mix_hash(schedule.team.threads, schedule.halo ? 1 + *schedule.halo : 0);
    family = mix_hash(family, schedule.prefetch_distance);
    for (const int64_t extent : schedule.spreading.patch) family = mix_hash(family, extent);
    return {std::move(schedule), cost, family, share_features({std::move(features)})};
  }

  const Geometry& geometry_;
  const FusedKernel& kernel_;
  const Target& target_;
  int bytes_;        ///< Of an element of the leading load.
  Extents extents_;  ///< Of its terms.
  bool shares_loads_ = false;
  double most_slots_ = 1;
  std::set<std::tuple<Extents, Extents, Extents>> tried_;
  std::vector<Candidate<Schedule>> found_;
};

}  // namespace

std::vector<Candidate<Schedule>> reduction_schedules(const FusedKernel& kernel, const Target& target) {
  return ReductionSearch(Geometry(kernel), target).search();
}

}  // namespace heddle
