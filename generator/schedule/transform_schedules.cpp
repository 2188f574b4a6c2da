// The search runs over radices, then columns, then the team and how many lines it takes. The best of those
// are varied in the settings that matter less.
#include "generator/schedule/transform_schedules.hpp"

#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "generator/cost/features.hpp"
#include "generator/cost/pass_work.hpp"
#include "generator/cost/work.hpp"
#include "generator/schedule/cascades.hpp"
#include "generator/schedule/distributions.hpp"
#include "generator/schedule/parts.hpp"
#include "generator/schedule/prefetching.hpp"

namespace heddle {
namespace {

constexpr size_t kKeptRadices = 5;
constexpr size_t kVaried = 12;
constexpr size_t kKeptTransforms = 64;
/// Smaller tiles leave room for two blocks on a multiprocessor, and gain nothing from a cluster.
constexpr int64_t kLeastClusterBytes = 96 * 1024;
/// Smaller tiles are so many that some are always loading.
constexpr int64_t kLeastPrefetchTileBytes = 16 * 1024;
/// Where a tile of up to so many bytes is on offer, one of a quarter the size is not tried.
constexpr int64_t kUsualTileBytes = 64 * 1024;
/// Only larger exchanges are also tried in halves.
constexpr int64_t kLeastHalvedBytes = 24 * 1024;
constexpr int64_t kLeastBlockBytes = 12 * 1024;

/// For each cascade.
using AllRadices = std::vector<Radices>;

class TransformSearch {
 public:
  TransformSearch(const Geometry& geometry, const Target& target, Breadth breadth)
      : geometry_(geometry),
        kernel_(geometry.kernel()),
        target_(target),
        breadth_(breadth),
        outlines_(outline_cascades(geometry)),
        complex_bytes_(2 * bytes_of(component_of(kernel_.steps[outlines_.front().result].dtype))) {}

  std::vector<Candidate<Schedule>> search() {
    std::set<Extents> tiles;
    for (const int64_t bytes : {1, 16, 32, 64, 128, 256}) {
      tiles.insert({geometry_.tile_for({bytes, bytes}), geometry_.tile_for({bytes / 2, bytes})});
    }
    for (const AllRadices& radices : all_radices()) {
      for (const Extents& tile : tiles) {
        const int64_t bytes = tile_bytes(tile);
        const auto is_needlessly_narrow = [&](const Extents& wider) {
          return volume(wider) >= 4 * volume(tile) && tile_bytes(wider) <= kUsualTileBytes &&
                 tile_bytes(wider) <= target_.block_capacity();
        };
        if (std::ranges::any_of(tiles, is_needlessly_narrow)) continue;
        if (bytes <= target_.block_capacity() * 9 / 8) add_blocks(radices, tile);
        if (bytes > std::min(kLeastClusterBytes, target_.block_capacity()) && may_cluster())
          add_clusters(radices, tile);
      }
    }
    std::vector<Candidate<TransformSchedule>> unusual;
    if (breadth_ == Breadth::each_shape) unusual = best_of_each_shape(with_tight_ones(found_));
    const auto at_most = [&](size_t count) {
      return breadth_ == Breadth::all ? found_.size() : std::min(count, found_.size());
    };
    shortlist(found_, at_most(kKeptTransforms));
    for (size_t i = 0, count = at_most(kVaried); i < count; ++i)
      add_variations(TransformSchedule(found_[i].answer));
    shortlist(found_, at_most(kKeptTransforms));
    found_ = with_tight_ones(found_);
    shortlist(found_, found_.size());
    for (Candidate<TransformSchedule>& one : unusual) {
      const auto is_same = [&](const auto& other) { return other.features == one.features; };
      if (std::ranges::none_of(found_, is_same)) found_.push_back(std::move(one));
    }
    std::vector<Candidate<Schedule>> kept;
    for (auto& [schedule, cost, family, features] : found_) {
      schedule.shared_bytes =
          std::min(schedule.shared_bytes, shared_budget(schedule.min_resident_blocks, target_));
      features = share_features(
          {features->records.front(), radix_features(geometry_, outlines_, schedule.cascades)});
      geometry_.complete(schedule.tiling);
      kept.push_back({std::move(schedule), cost, family, features});
    }
    return kept;
  }

 private:
  [[nodiscard]] int64_t tile_bytes(const Extents& tile) const {
    int64_t most = 0;
    for (size_t number = 0; number < kernel_.segments.size(); ++number) {
      if (kernel_.is_root(number) || kernel_.ends_in_store(number)) continue;
      const Segment& segment = kernel_.segments[number];
      for (const StepId step :
           std::span(segment.spine)
               .subspan(segment.kind == Segment::Kind::pull || segment.kind == Segment::Kind::reduce ? 0 : 1))
        most = std::max(
            most, volume(geometry_.tile_at(tile, step)) * std::max(bytes_of(kernel_.steps[step].dtype), 4));
    }
    return most;
  }

  [[nodiscard]] std::set<AllRadices> all_radices() const {
    std::set<AllRadices> all;
    for (const int64_t thread_bytes : {96, 128, 200, 256, 512}) {
      std::vector<std::vector<Candidate<Radices>>> options;
      for (const CascadeOutline& outline : outlines_) {
        options.push_back(outline.is_mirror ? options[*outline.feeder]
                                            : factorise(geometry_, outline, thread_bytes / complex_bytes_,
                                                        kKeptRadices, target_));
        for (Candidate<Radices>& option : options.back()) {
          if (outline.is_mirror)
            option.answer = mirror_radices(option.answer, outlines_[*outline.feeder], outline);
        }
      }
      for (size_t rank = 0; rank < kKeptRadices; ++rank) {
        AllRadices radices;
        for (const auto& of_cascade : options) radices.push_back(of_cascade[rank % of_cascade.size()].answer);
        all.insert(std::move(radices));
      }
    }
    return all;
  }

  /// Of a real cascade and a complex one, the latter, which leads in a cluster.
  [[nodiscard]] std::optional<size_t> leading_cascade() const {
    if (outlines_.size() != 2) return std::nullopt;
    using enum Step::Transform::Kind;
    const std::pair kinds{outlines_[0].kind, outlines_[1].kind};
    if (kinds == std::pair(from_real, complex)) return 1;
    return kinds == std::pair(complex, to_real) ? std::optional<size_t>(0) : std::nullopt;
  }

  [[nodiscard]] bool may_cluster() const {
    const auto suits = [&](const CascadeOutline& cascade) {
      const bool bins_meet_memory =
          cascade.kind == Step::Transform::Kind::to_real ? !cascade.feeder : !cascade.feeds;
      return cascade.role == Cascade::Role::plain &&
             (cascade.kind == Step::Transform::Kind::complex || bins_meet_memory || leading_cascade());
    };
    // Blocks know that the others have loaded only once they have exchanged.
    const auto races_late = [](const Port& port) { return port.races && port.segment != 0; };
    return kernel_.is_straight() && std::ranges::all_of(outlines_, suits) &&
           std::ranges::none_of(kernel_.ports, races_late);
  }

  /// `spread` is that of the first cascade, or of the leading one.
  [[nodiscard]] std::optional<TransformSchedule> outline_schedule(const AllRadices& radices,
                                                                  const Extents& tile, ClusterCut cut) const {
    TransformSchedule schedule;
    schedule.tiling.tile = tile;
    schedule.team.blocks = cut.blocks;
    schedule.cascades.resize(outlines_.size());
    const std::optional<size_t> leader = cut.blocks > 1 ? leading_cascade() : std::nullopt;
    const size_t first = leader.value_or(0);
    for (size_t built = 0; built < outlines_.size(); ++built) {
      const size_t i = (first + built) % outlines_.size();
      const size_t passes = radices[i].size();
      if (built > 0 && leader) {
        cut.leader = &schedule.cascades[first];
      } else if (built > 0) {
        cut.delivery_pass = outlines_[i].mirrors(outlines_[i - 1]) ? passes - cut.delivery_pass : passes / 2;
      }
      std::optional<Cascade> cascade = build_cascade(geometry_, outlines_[i], radices[i], tile, cut);
      if (!cascade) return std::nullopt;
      if (outlines_[i].is_mirror) retrace(*cascade, schedule.cascades[*outlines_[i].feeder]);
      schedule.cascades[i] = std::move(*cascade);
    }
    return schedule;
  }

  /// The fewest threads that hold no more than so many registers of values in any pass, or one butterfly.
  [[nodiscard]] int64_t threads_for(const TransformSchedule& schedule, int64_t registers) const {
    int64_t threads = 1;
    for (const Cascade& cascade : schedule.cascades) {
      for (size_t pass = 0; pass < cascade.passes.size(); ++pass) {
        const int64_t rounds = std::max<int64_t>(registers / butterfly_registers(kernel_, cascade, pass), 1);
        threads =
            std::max(threads, ceil_div(cascade.passes[pass].elements() / cascade.passes[pass].run, rounds));
      }
    }
    return threads;
  }

  /// How many registers of values a thread might hold.
  [[nodiscard]] std::set<int64_t> register_loads(const TransformSchedule& schedule) const {
    int64_t widest = 24;
    for (const Cascade& cascade : schedule.cascades) {
      for (size_t pass = 0; pass < cascade.passes.size(); ++pass)
        widest = std::max(widest, butterfly_registers(kernel_, cascade, pass));
    }
    std::set<int64_t> loads{widest, widest * 4 / 3};
    if (widest <= 48) loads.insert(widest * 2 + 4);
    while (threads_for(schedule, *loads.rbegin()) > kMostThreads / 2) loads.insert(*loads.rbegin() * 5 / 4);
    return loads;
  }

  void add_blocks(const AllRadices& radices, const Extents& tile) {
    const TransformSchedule least = *outline_schedule(radices, tile, {});
    std::set<std::pair<Extents, int64_t>> teams;
    for (const int64_t registers : register_loads(least)) {
      // As if there were many tiles to share a team, since one of them alone may not need a whole thread.
      TransformSchedule many = least;
      for (Cascade& cascade : many.cascades) {
        for (Distribution& pass : cascade.passes) pass.digits[pass.order.front()].extent *= kWarp;
      }
      for (const int64_t threads : {64, 128, 256}) {
        const Extents grown =
            geometry_.repeated(tile, std::max<int64_t>(threads * kWarp / threads_for(many, registers), 1));
        if (grown != tile && tile_bytes(grown) > target_.block_capacity() / 2) continue;
        TransformSchedule schedule = grown == tile ? least : *outline_schedule(radices, grown, {});
        schedule.team.threads = static_cast<int>(round_up(threads_for(schedule, registers), kWarp));
        if (teams.emplace(grown, schedule.team.threads).second) add_staged(std::move(schedule));
      }
    }
    if (teams.empty()) {
      TransformSchedule schedule = least;
      schedule.team.threads =
          static_cast<int>(round_up(threads_for(least, *register_loads(least).rbegin()), kWarp));
      add_staged(std::move(schedule));
    }
  }

  void add_clusters(const AllRadices& radices, const Extents& tile) {
    for (int blocks = 2; blocks <= target_.cluster_blocks; ++blocks) {
      const int64_t share = tile_bytes(tile) / blocks;
      if (share > target_.block_capacity() ||
          share < std::min(kLeastBlockBytes, target_.block_capacity() / 4))
        continue;
      for (size_t pass = 0; pass < radices[leading_cascade().value_or(0)].size(); ++pass) {
        std::optional<TransformSchedule> schedule = outline_schedule(radices, tile, {blocks, pass});
        if (!schedule) continue;
        for (const int64_t registers : register_loads(*schedule)) {
          const auto threads = static_cast<int>(round_up(threads_for(*schedule, registers), kWarp));
          if (std::exchange(schedule->team.threads, threads) != threads ||
              registers == *register_loads(*schedule).begin())
            add_staged(*schedule);
        }
      }
    }
  }

  /// Lets a thread take neighbouring butterflies where it has several anyway, so that its accesses are
  /// vectors.
  void pair_up(TransformSchedule& schedule, Cascade& cascade, Side end, PortId port) {
    Distribution& pass = end == kLoad ? cascade.passes.front() : cascade.passes.back();
    const auto lanes = std::ranges::find_if(pass.order, [&](int d) {
      return cascade.factors[pass.digits[d].axis].pass != (end == kLoad ? 0 : std::ssize(cascade.passes) - 1);
    });
    if (schedule.staged[port] || lanes == pass.order.end() ||
        cascade.factors[pass.digits[*lanes].axis].dimension != geometry_.order(port).front())
      return;
    // Mirrored bins lie the other way round, so they make no vectors, and pairs would only leave gaps.
    if (std::ranges::any_of(cascade.factors, &Factor::halved) &&
        is_complex(kernel_.steps[end == kLoad ? cascade.input : cascade.result].dtype))
      return;
    if (cascade.passes.size() == 1 && (end == kStore || schedule.cascades.size() > 1)) return;
    pass.run *= std::gcd(
        std::gcd(geometry_.vector_width(schedule.tiling.tile, port), pass.rounds(schedule.team.threads)),
        pass.digits[*lanes].extent);
  }

  /// The segment that a segment's spine starts from.
  [[nodiscard]] size_t before(size_t segment) const { return kernel_.predecessor_of(segment); }

  /// Rader's order suits no memory, and a pull that leads to anything but a transform has no pass to
  /// follow.
  [[nodiscard]] bool must_stage(PortId port) const {
    const size_t own = kernel_.ports[port].segment;
    if (kernel_.segments[own].port != port) return false;
    if (!kernel_.ports[port].is_store && !kernel_.successor_of(own)) return true;
    const Segment& next =
        kernel_.segments[kernel_.ports[port].is_store ? before(own) : *kernel_.successor_of(own)];
    if (next.kind == Segment::Kind::pull) return next.port == port;
    if (next.kind == Segment::Kind::push) return true;
    return next.kind == Segment::Kind::transform &&
           kernel_.steps[next.spine.back()].as<Step::Transform>()->rader;
  }

  [[nodiscard]] bool may_stage(const TransformSchedule& schedule, PortId port) const {
    return schedule.team.blocks == 1 && !must_stage(port) && can_stage(kernel_, port);
  }

  [[nodiscard]] bool may_skew_store(const TransformSchedule& schedule) const {
    const Extents tile = geometry_.tile_of(schedule.tiling.tile, kStore);
    const int64_t bytes = volume(tile) * geometry_.element_bytes(kStore);
    const Port& store = kernel_.ports[kStore];
    return !kernel_.has_reductions() && bytes % kSectorBytes != 0 &&
           schedule.distributions[kStore].takers == 0 &&
           geometry_.contiguous_bytes(tile, kStore) == static_cast<double>(bytes) &&
           store.array.alignment == kWidestAccess &&
           store.array.strides == dense_strides(store.array.shape) && store.array.offset == 0 &&
           store.route.pushed.empty();
  }

  /// Decides for each port whether it goes straight to its pass.
  void add_staged(TransformSchedule schedule) {
    if (schedule.team.threads > kMostThreads) return;
    schedule.twiddles = TwiddleSource::products;
    schedule.shared_bytes = shared_budget(1, target_);
    for (PortId port = 0; port < geometry_.ports(); ++port) {
      schedule.distributions.push_back(staging_of(geometry_, schedule, port));
      schedule.staged.push_back(must_stage(port));
    }
    spread_terms(geometry_, schedule, {Extents(schedule.tiling.tile.size(), 1)}, kStore);
    for (size_t i = 0; i < outlines_.size(); ++i) {
      Cascade& cascade = schedule.cascades[i];
      const Segment& pulled = kernel_.segments[before(kernel_.segment_of(cascade.input))];
      if (!outlines_[i].feeder && pulled.kind == Segment::Kind::pull)
        pair_up(schedule, cascade, kLoad, pulled.port.value_or(kLoad));
      if (!outlines_[i].feeds && !kernel_.is_result(kStore)) pair_up(schedule, cascade, kStore, kStore);
    }
    schedule.skews_store = may_skew_store(schedule);
    std::optional<KernelFeatures> features = features_of(schedule);
    for (PortId number = 0; number < geometry_.ports(); ++number) {
      const PortId port = number <= kStore ? 1 - number : number;
      if (!may_stage(schedule, port)) continue;
      schedule.staged[port] = true;
      std::optional<KernelFeatures> staged = features_of(schedule);
      schedule.staged[port] = cost_of(staged) < cost_of(features);
      if (schedule.staged[port]) features = std::move(staged);
    }
    keep(std::move(schedule), std::move(features));
  }

  [[nodiscard]] Work work_of(const TransformSchedule& schedule) const {
    return count_work(geometry_, elaborate(kernel_, schedule));
  }

  /// They leave room for padding, and are empty if the schedule does not fit. It is given its parts.
  [[nodiscard]] std::optional<KernelFeatures> features_of(TransformSchedule& schedule) const {
    Work work = work_of(schedule);
    if (work.shared_bytes > schedule.shared_bytes) return std::nullopt;
    const int64_t padded = work.shared_bytes =
        std::min(with_usual_padding(work.shared_bytes), shared_budget(1, target_));
    if (choose_parts(geometry_, schedule.tiling, resident_blocks(work, target_), target_)) {
      work = work_of(schedule);
      work.shared_bytes = padded;
    }
    KernelFeatures features = kernel_features(std::move(work), geometry_, schedule, target_);
    features.has_twiddle_table = schedule.twiddles == TwiddleSource::table;
    features.has_several_cascades = schedule.cascades.size() > 1;
    features.has_one_axis = kernel_.whole.size() == 1;
    features.lone_rows = lone_row_features(geometry_, schedule);
    return features;
  }

  /// While the search goes on, a schedule stands for its tight form too.
  [[nodiscard]] double cost_of(const std::optional<KernelFeatures>& features) const {
    if (!features) return HUGE_VAL;
    const std::optional<KernelFeatures> tight = tightened(*features, target_);
    return std::min(heddle::cost_of(*features, target_.weights()),
                    tight ? heddle::cost_of(*tight, target_.weights()) : HUGE_VAL);
  }

  [[nodiscard]] std::vector<Candidate<TransformSchedule>> with_tight_ones(
      const std::vector<Candidate<TransformSchedule>>& candidates) const {
    std::vector<Candidate<TransformSchedule>> all;
    for (const Candidate<TransformSchedule>& one : candidates) {
      const auto& features = std::get<KernelFeatures>(one.features->records.front());
      all.emplace_back(one).cost = heddle::cost_of(features, target_.weights());
      if (const std::optional<KernelFeatures> tight = tightened(features, target_)) {
        all.push_back(
            {one.answer, heddle::cost_of(*tight, target_.weights()), one.family, share_features({*tight})});
        all.back().answer.min_resident_blocks = tight->resident;
      }
    }
    return all;
  }

  [[nodiscard]] std::vector<Candidate<TransformSchedule>> best_of_each_shape(
      const std::vector<Candidate<TransformSchedule>>& candidates) const {
    std::map<std::tuple<int, int, int>, const Candidate<TransformSchedule>*> best;
    for (const Candidate<TransformSchedule>& one : candidates) {
      const TransformSchedule& schedule = one.answer;
      if (schedule.team.blocks > 1) continue;
      const auto*& known = best[{schedule.team.threads, schedule.min_resident_blocks,
                                 std::ilogb(tile_bytes(schedule.tiling.tile))}];
      if (known == nullptr || one.cost < known->cost) known = &one;
    }
    std::vector<Candidate<TransformSchedule>> all;
    for (const auto& entry : best) all.push_back(*entry.second);
    std::ranges::stable_sort(all, {}, &Candidate<TransformSchedule>::cost);
    return all;
  }

  /// The schedule gets the limit that keeps as many blocks resident as the model counts on.
  void keep(TransformSchedule schedule, std::optional<KernelFeatures> features) {
    if (!features) return;
    schedule.min_resident_blocks = features->resident;
    uint64_t family = mix_hash(schedule.team.blocks, schedule.prefetch_distance > 0 ? 1 : 0);
    family = mix_hash(
        family, schedule.cascades.front().passes.size() * 64 + std::ilogb(tile_bytes(schedule.tiling.tile)));
    const double cost = cost_of(features);
    found_.push_back({std::move(schedule), cost, family, share_features({std::move(*features)})});
  }

  void add_variations(const TransformSchedule& base) {
    const auto vary = [&](const auto& change) {
      TransformSchedule schedule = base;
      change(schedule);
      std::optional<KernelFeatures> features = features_of(schedule);
      keep(std::move(schedule), std::move(features));
    };
    // A cluster barrier empties L1, so each block would fetch its tables anew.
    if (base.team.blocks == 1) vary([](TransformSchedule& s) { s.twiddles = TwiddleSource::table; });
    vary([](TransformSchedule& s) { s.twiddles = TwiddleSource::computed; });
    for (PortId port = 0; port < geometry_.ports(); ++port) {
      if (may_stage(base, port)) vary([&](TransformSchedule& s) { s.staged[port] = !s.staged[port]; });
    }
    const int64_t shared = work_of(base).shared_bytes;
    if (shared > kLeastHalvedBytes)
      vary([&](TransformSchedule& s) { s.shared_bytes = room_for_half(shared); });
    TransformSchedule ahead = base;
    if (tile_bytes(base.tiling.tile) >= kLeastPrefetchTileBytes &&
        add_prefetch(ahead, geometry_, base.min_resident_blocks, target_))
      vary([&](TransformSchedule& s) { s = ahead; });
  }

  const Geometry& geometry_;
  const FusedKernel& kernel_;
  const Target& target_;
  Breadth breadth_;
  std::vector<CascadeOutline> outlines_;
  int complex_bytes_;
  std::vector<Candidate<TransformSchedule>> found_;
};

}  // namespace

std::vector<Candidate<Schedule>> transform_schedules(const FusedKernel& kernel, const Target& target,
                                                     Breadth breadth) {
  return TransformSearch(Geometry(kernel), target, breadth).search();
}

}  // namespace heddle
