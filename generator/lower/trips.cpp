#include "generator/lower/trips.hpp"

#include <bit>
#include <cmath>

#include "generator/cost/features.hpp"

namespace heddle {
namespace {

using Trip = Step::Transform::Trip;

constexpr double kNever = 1e9;
constexpr double kAnyColumns = 1 << 16;
/// A thread holds so many of one butterfly, and still shares a multiprocessor with enough others.
constexpr int64_t kPassBytes = 256;
constexpr size_t kKeptTripPlans = 12;
/// Kernels grow with every transform that they hold.
constexpr size_t kMostAxesInATrip = 12;
/// The blocks of a cluster need the rest of their registers for its exchange.
constexpr double kFullestClusterBlock = 0.8;

std::vector<TripFeatures::Cluster> clusters_for(double bytes, int64_t points, const Target& target) {
  std::vector<TripFeatures::Cluster> clusters;
  for (int64_t blocks = 2; blocks <= target.cluster_blocks; ++blocks) {
    const double share = bytes / static_cast<double>(blocks) / static_cast<double>(target.block_capacity());
    // The blocks are numbered by one digit before their exchange and by another after it.
    if (share > kFullestClusterBlock || points % (blocks * blocks) != 0) continue;
    const bool sends_lines =
        std::has_single_bit(static_cast<uint64_t>(blocks)) && points % (blocks * blocks * 16) == 0;
    clusters.push_back({static_cast<double>(blocks), !sends_lines});
  }
  return clusters;
}

class TripPlanner {
 public:
  TripPlanner(const std::vector<TripAxis>& axes, DType dtype, const TripContext& context,
              const Target& target)
      : axes_(axes),
        element_bytes_(bytes_of(dtype)),
        context_(context),
        target_(target),
        weights_(target.weights().trips) {}

  /// The ways to go on when `left` of axis number `first` remains, each by the best way after its first trip.
  std::vector<Candidate<Legs>> plans_from(size_t first, int64_t left) {
    std::vector<Candidate<Legs>> plans;
    Legs trip;
    for (size_t i = first; i < axes_.size() && trip.size() < kMostAxesInATrip; ++i) {
      const int64_t length = i == first ? left : axes_[i].length;
      trip.push_back({axes_[i].axis, 0, trip.empty() ? Trip::begins : Trip::continues});
      for (const int64_t radix : divisors(length)) {
        trip.back().radix = radix;
        if (radix == 1 || (context_.is_in_place && radix < length)) continue;
        const double cost = cost_of(trip_features(first, left, trip), weights_);
        if (cost >= kNever) continue;
        const Candidate<Legs>& rest = best_from(i, length / radix);
        plans.push_back({trip, cost + rest.cost, rest.answer.size() + trip.size()});
        plans.back().answer.insert(plans.back().answer.end(), rest.answer.begin(), rest.answer.end());
      }
      if (reorders_at_end(i, length)) break;
    }
    shortlist(plans, kKeptTripPlans);
    std::erase_if(plans,
                  [&](const auto& plan) { return plan.cost >= std::min(plans.front().cost + 1, kNever); });
    return plans;
  }

  [[nodiscard]] TripsFeatures features_of(const Legs& legs) const {
    TripsFeatures features;
    size_t first = 0;
    int64_t left = axes_.front().length;
    for (auto begin = legs.begin(), end = begin; begin != legs.end(); begin = end) {
      end = std::find_if(begin + 1, legs.end(), [](const Leg& leg) { return leg.trip == Trip::begins; });
      const Legs trip(begin, end);
      features.trips.push_back(trip_features(first, left, trip));
      for (const Leg& leg : trip) {
        left /= leg.radix;
        if (left == 1 && first + 1 < axes_.size()) left = axes_[++first].length;
      }
    }
    return features;
  }

 private:
  const Candidate<Legs>& best_from(size_t axis, int64_t left) {
    if (const auto known = best_.find({axis, left}); known != best_.end()) return known->second;
    if (left == 1)
      return axis + 1 < axes_.size() ? best_from(axis + 1, axes_[axis + 1].length) : best_[{axis, 1}];
    const std::vector<Candidate<Legs>> plans = plans_from(axis, left);
    return best_[{axis, left}] = plans.empty() ? Candidate<Legs>{{}, kNever} : plans.front();
  }

  /// Whether the trip that finishes the axis has to put its digits in order as it stores.
  [[nodiscard]] bool reorders_at_end(size_t axis, int64_t left) const {
    const TripAxis& along = axes_[axis];
    return left < along.length && (along.real || along.inner_elements * element_bytes_ < kNarrowBytes);
  }

  /// Whether the trip's digits leave out the one along which the source's rows lie.
  [[nodiscard]] bool lies_across_source(const Legs& trip, bool splits) const {
    if (!context_.source_axis) return false;
    const auto whole = std::span(trip).first(trip.size() - (splits ? 1 : 0));
    return std::ranges::count(whole, *context_.source_axis, &Leg::axis) == 0;
  }

  [[nodiscard]] TripFeatures trip_features(size_t first, int64_t left, const Legs& trip) const {
    const TripAxis& along = axes_[first];
    const int64_t radix = trip.front().radix;
    double bytes = element_bytes_;
    int64_t points = 1;
    for (const Leg& leg : trip) {
      bytes *= static_cast<double>(leg.radix);
      points *= bytes < kNever ? leg.radix : 1;
    }
    const bool is_real = along.real && left == along.length;
    // A real digit keeps radix / 2 + 1 branches, which the next trip has to move too.
    const double kept = is_real ? static_cast<double>(radix / 2 + 1) / static_cast<double>(radix) : 1;
    bytes *= kept;

    const bool splits = trip.back().radix < (trip.size() == 1 ? left : axes_[first + trip.size() - 1].length);
    const bool is_last = first + trip.size() == axes_.size() && !splits;
    const bool turns_back = context_.returns && is_last;
    const double unit = is_real ? element_bytes_ / 2 : element_bytes_;
    const double below = along.inner_elements * static_cast<double>(left / radix);
    const bool is_first = first == 0 && left == along.length;
    const bool turns_source = is_first && !context_.is_mirrored && lies_across_source(trip, splits);
    const bool reorders = radix == left && reorders_at_end(first, left) && !turns_back;
    const bool transposes = reorders || (turns_source && below == 1);
    const double available = reorders     ? below * static_cast<double>(along.length / left)
                             : transposes ? kAnyColumns
                                          : below;
    // Its own columns serve the store, and the load needs others.
    if (turns_source && !transposes) bytes *= 2 * kSectorBytes / unit;
    // The blocks of a cluster keep the lines of a real transform whole, and share out the other axes.
    const bool is_real_plane = is_real && trip.size() > 1;
    const auto all_points = static_cast<uint64_t>(points);
    if (is_real_plane) points /= radix;
    const auto capacity = static_cast<double>(target_.block_capacity());
    TripFeatures features{capacity, splits, transposes, turns_back, is_real && radix < left ? kept - 0.5 : 0};
    if (context_.is_mirrored ? is_first : is_last)
      features.components = static_cast<double>(context_.components);
    const int64_t most_points = kPassBytes / static_cast<int64_t>(element_bytes_);
    features.is_relayed = context_.suits_relay && !(is_first && is_last);
    features.rivals_cluster = features.is_relayed && reorders && axes_.size() == 1 &&
                              std::has_single_bit(static_cast<uint64_t>(along.length));
    features.is_double = element_bytes_ == kWidestAccess;
    features.is_real = is_real;
    features.has_several_axes = trip.size() > 1;
    features.passes = is_real ? fewest_passes(radix, 2 * most_points) +
                                    (is_real_plane ? fewest_passes(points, most_points) : 0)
                              : fewest_passes(points, most_points);
    features.bits = std::log2(all_points);
    features.has_odd_radices = !std::has_single_bit(all_points);
    // The rows of an axis's earlier digits lie side by side, so a tile may run on from one into the next.
    const bool runs_on = left < along.length && !transposes;
    features.reduces = is_first && context_.reduces;
    features.is_crowded = features.reduces || (is_first && context_.has_partner && !context_.is_mirrored);
    for (double columns = 1; columns * unit <= 256; columns *= 2) {
      const bool contiguous = columns >= available;
      const double taken = std::min(columns, available);
      TripFeatures::Tile tile{
          .bytes = bytes * taken,
          .row_bytes = contiguous ? 0 : taken * unit,
          // Half a spectrum has rows of odd length.
          .straddles = (std::fmod(available * unit, 32) != 0 && !runs_on) || (transposes && along.real),
          .waste = std::ceil(available / taken) * taken / available,
          .prefetched = target_.bulk_prefetch && (contiguous || transposes)};
      if (tile.bytes > capacity) {
        // Alone, its odd number of branches fills a large cluster so badly that two trips are faster.
        const bool fills_cluster =
            is_real_plane || turns_source || (axes_.size() == 1 && tile.bytes < 2 * capacity);
        if (!is_real || (fills_cluster && radix == left && !turns_back))
          tile.clusters = clusters_for(tile.bytes, points, target_);
        if (tile.clusters.empty()) break;
      }
      features.tiles.push_back(std::move(tile));
      if (contiguous) break;
    }
    return features;
  }

  const std::vector<TripAxis>& axes_;
  double element_bytes_;
  TripContext context_;
  const Target& target_;
  const TripWeights& weights_;
  std::map<std::pair<size_t, int64_t>, Candidate<Legs>> best_;
};

}  // namespace

std::vector<Candidate<Legs>> plan_trips(const std::vector<TripAxis>& axes, DType dtype,
                                        const TripContext& context, const Target& target) {
  TripPlanner planner(axes, dtype, context, target);
  std::vector<Candidate<Legs>> plans = planner.plans_from(0, axes.front().length);
  if (plans.empty() && context.is_in_place) {
    TripContext through_workspace = context;
    through_workspace.is_in_place = false;
    return plan_trips(axes, dtype, through_workspace, target);
  }
  for (Candidate<Legs>& plan : plans) {
    plan.answer.front().trip = Trip::if_it_fits;
    plan.features = share_features({planner.features_of(plan.answer)});
  }
  return plans;
}

Legs mirrored(const Legs& legs) {
  Legs mirror(legs.rbegin(), legs.rend());
  for (size_t i = 0; i < legs.size(); ++i) mirror[i].trip = legs[(legs.size() - i) % legs.size()].trip;
  return mirror;
}

Answer answer_of(const Legs& legs) {
  Answer answer{"trips"};
  Answer::List trips;
  for (const Leg& leg : legs) {
    if (trips.empty() || leg.trip == Trip::begins) trips.push_back({Answer::List()});
    std::get<Answer::List>(trips.back().held).push_back({leg.radix});
    answer.flag("rader", leg.rader);
    if (leg.padded_length != 0) answer.fields["bluestein"] = {leg.padded_length};
  }
  answer.fields["digits"] = {std::move(trips)};
  return answer;
}

}  // namespace heddle
