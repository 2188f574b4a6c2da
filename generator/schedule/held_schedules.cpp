#include "generator/schedule/held_schedules.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "generator/cost/work.hpp"
#include "generator/schedule/cascades.hpp"
#include "generator/tile/held.hpp"

namespace heddle {
namespace {

constexpr int64_t kLargestHeldRadix = 64;
/// The radix model knows nothing of the team, so it only thins the field.
constexpr size_t kHeldRadices = 24;
/// So many calls for each multiprocessor make the last one's latency count for nothing.
constexpr double kEndlessTurns = 1e6;

/// Where digits allow, the row's number comes right after those that number its holders, so that threads stay
/// with their row in every round.
void keep_to_holders(Distribution& pass, int holders, const std::function<bool(const Digit&)>& is_row) {
  std::vector<Digit> first;
  std::vector<Digit> later;
  int64_t in_registers = 1;
  int64_t left = holders;
  for (const Digit& digit : pass.thread_digits()) {
    if (in_registers < pass.run) {
      in_registers *= digit.extent;
      first.push_back(digit);
    } else if (is_row(digit)) {
      first.push_back(digit);
    } else {
      const int64_t low = digit.extent % left == 0 ? left : digit.extent;
      if (left % low != 0) return;
      left /= low;
      if (low > 1) first.push_back({digit.axis, low, 1});
      if (low < digit.extent) later.push_back({digit.axis, digit.extent / low, low});
    }
  }
  pass.digits = std::move(first);
  pass.digits.insert(pass.digits.end(), later.begin(), later.end());
  pass.order.resize(pass.digits.size());
  std::iota(pass.order.begin(), pass.order.end(), 0);
}

class HeldSearch {
 public:
  HeldSearch(const FusedKernel& kernel, int64_t shared_bytes, const Target& target)
      : kernel_(kernel),
        target_(target),
        geometry_(kernel),
        outlines_(outline_cascades(geometry_)),
        holders_(kernel.ports[kStore].array.holders) {
    Extents tile;
    for (const Dimension& dimension : geometry_.dimensions()) tile.push_back(dimension.extent.constant());
    frame_.tiling = geometry_.tiling(tile);
    frame_.team = held_team(kernel.ports[kStore].array);
    frame_.shared_bytes = shared_bytes;
    // Computed twiddles spare the header a table, and a caller's loop can keep them in registers.
    frame_.twiddles = TwiddleSource::computed;
    frame_.staged.resize(geometry_.ports());
    for (PortId port = 0; port < geometry_.ports(); ++port)
      frame_.distributions.push_back(geometry_.distribution(geometry_.tile_of(tile, port), port));
  }

  /// Cascades hardly affect each other, so each is settled in turn.
  Candidate<TransformSchedule> search() {
    std::vector<std::set<Radices>> options;
    std::vector<Radices> best;
    for (const CascadeOutline& outline : outlines_) {
      options.push_back(outline.is_mirror ? std::set<Radices>() : radices_for(outline));
      best.push_back(options.back().empty() ? Radices() : *options.back().begin());
    }
    Candidate<TransformSchedule> found = candidate(best);
    for (size_t cascade = 0; cascade < outlines_.size(); ++cascade) {
      std::vector<Radices> tried = best;
      for (const Radices& radices : options[cascade]) {
        tried[cascade] = radices;
        Candidate<TransformSchedule> other = candidate(tried);
        if (other.cost >= found.cost) continue;
        found = std::move(other);
        best = tried;
      }
    }
    return found;
  }

 private:
  [[nodiscard]] std::set<Radices> radices_for(const CascadeOutline& outline) const {
    std::set<Radices> all;
    const int64_t length = outline.lines.front().length;
    for (const int64_t most : divisors(length)) {
      if (most < prime_factors(length).back() || most > kLargestHeldRadix) continue;
      for (Candidate<Radices>& found : factorise(geometry_, outline, most, kHeldRadices, target_))
        all.insert(std::move(found.answer));
    }
    return all;
  }

  [[nodiscard]] Candidate<TransformSchedule> candidate(std::vector<Radices> radices) const {
    TransformSchedule schedule = frame_;
    for (size_t i = 0; i < outlines_.size(); ++i) {
      const CascadeOutline& outline = outlines_[i];
      if (outline.is_mirror)
        radices[i] = mirror_radices(radices[*outline.feeder], outlines_[*outline.feeder], outline);
      Cascade& cascade = schedule.cascades.emplace_back(
          *build_cascade(geometry_, outline, radices[i], frame_.tiling.tile, {}));
      const auto is_row = [&](const Digit& digit) {
        return !geometry_.dimensions()[cascade.factors[digit.axis].dimension].whole;
      };
      for (Distribution& pass : cascade.passes) keep_to_holders(pass, holders_, is_row);
    }
    const double cost = cycles_of(schedule);
    return {std::move(schedule), cost};
  }

  [[nodiscard]] double cycles_of(const TransformSchedule& schedule) const {
    Work work = count_work(geometry_, elaborate(kernel_, schedule));
    if (work.shared_bytes > schedule.shared_bytes) return HUGE_VAL;
    work.threads = static_cast<int>(round_up(work.threads, kWarp));
    // Nothing comes from memory but tables, which stay in L1 from call to call.
    for (Transfers& moved : work.transfers) work.wavefronts += moved.lines;
    work.transfers.clear();
    KernelFeatures features = kernel_features(std::move(work), geometry_, schedule, target_);
    features.turns = kEndlessTurns;
    return cost_of(features, target_.weights()) / kEndlessTurns;
  }

  const FusedKernel& kernel_;
  const Target& target_;
  Geometry geometry_;
  std::vector<CascadeOutline> outlines_;
  int holders_;
  TransformSchedule frame_;  ///< All but the cascades.
};

}  // namespace

Candidate<TransformSchedule> schedule_held(const FusedKernel& kernel, int64_t shared_bytes,
                                           const Target& target) {
  return HeldSearch(kernel, shared_bytes, target).search();
}

}  // namespace heddle
