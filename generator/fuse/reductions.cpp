#include "generator/fuse/reductions.hpp"

#include <algorithm>

#include "generator/fuse/room.hpp"
#include "generator/graph/sites.hpp"

namespace heddle {
namespace {

using Role = Step::Reduce::Role;

/// So few terms are cheap to load for each result, even if no two results share any.
constexpr double kFewTerms = 4;
constexpr double kMostGatheredTerms = 32;
/// A team works through so many elements in about the time that another launch takes.
constexpr double kLeastSharedElements = 32 * 1024;
constexpr int64_t kLeastPartElements = 4096;
/// Of all parts together. That is a large tile for each team that a GPU holds.
constexpr int64_t kMostPartElements = 4 << 20;
/// With so many teams for each multiprocessor, the GPU is full.
constexpr double kEnoughTeams = 4;

class RoleAssigner {
 public:
  RoleAssigner(const Graph& graph, const Target& target)
      : graph_(graph), steps_(graph.steps), target_(target), readers_(graph.readers()) {}

  Graph assign() {
    std::vector<StepId> renamed;
    for (StepId id = 0; id < steps_.size(); ++id) {
      Step step = steps_[id];
      for (StepId& input : step.inputs) input = renamed[input];
      renamed.push_back(shared_.add(std::move(step)));
      if (steps_[id].as<Step::Reduce>() && !gather(id)) split(id);
      renamed.back() = shared_.steps.size() - 1;
    }
    for (Sink& sink : shared_.sinks) sink.step = renamed[sink.step];
    return std::move(shared_);
  }

 private:
  [[nodiscard]] const Shape& terms_shape(StepId id) const { return steps_[steps_[id].inputs.front()].shape; }
  [[nodiscard]] const std::vector<int>& axes_of(StepId id) const {
    return steps_[id].as<Step::Reduce>()->axes;
  }

  [[nodiscard]] Size count_of(StepId id) const {
    Size count = 1;
    for (const int axis : axes_of(id)) count = count * terms_shape(id)[axis];
    return count;
  }

  /// The elements from one result to the next that may share its terms.
  [[nodiscard]] double inner_elements(StepId id) const {
    const Shape& shape = steps_[id].shape;
    return element_count(Shape(shape.begin() + axes_of(id).back(), shape.end())).typical();
  }

  [[nodiscard]] bool leads_to_anchor(StepId at) const {
    while (readers_[at].size() == 1 && std::ranges::count(graph_.sinks, at, &Sink::step) == 0) {
      const Step& next = steps_[readers_[at].front()];
      if (is_anchor(next)) return true;
      if (!can_push(next) && next.elements() > kFewTerms * steps_[at].elements()) break;
      at = readers_[at].front();
    }
    return false;
  }

  /// Of the reduction that has just been added. Returns whether it is gathered.
  bool gather(StepId id) {
    const double terms = terms_of(steps_, id);
    if (!count_of(id).is_constant() || terms > kMostGatheredTerms || !leads_to_anchor(id)) return false;
    const Steps steps = shared_.steps;
    double each = 1;
    bool overlaps = false;
    bool follows_anchor = false;
    for (const StepId below :
         upstream(steps, steps.size() - 1, [&](StepId at) { return is_anchor(steps[at]); })) {
      const Step& step = steps[below];
      if (below + 1 == steps.size()) continue;
      if (reduction_in(Role::gathered, step)) return false;
      overlaps = overlaps || view_in<View::Frame>(step);
      follows_anchor = follows_anchor || is_anchor(step);
      each += step.inputs.empty() || is_anchor(step) ? 2 : step.as<View>() ? 0 : instructions_of({&step, 1});
    }
    // Results share their loads only within a tile, which needs about half as many frames as it has taps.
    const bool shares = overlaps && inner_elements(id) * terms * bytes_of(steps_[id].dtype) <=
                                        static_cast<double>(target_.block_capacity());
    // Otherwise a kernel of its own shares them better, and that of an anchor saves a trip for its result.
    if ((terms > kFewTerms && !shares) || (follows_anchor && !overlaps) ||
        2 * terms * each > kMostFusedInstructions)
      return false;
    auto& reduction = std::get<Step::Reduce>(shared_.steps.back().action);
    reduction.role = Role::gathered;
    reduction.instructions = (terms - 1) * each;
    return true;
  }

  /// The fewest results that a team has: whole lines or planes of a transform before them, or else a row of
  /// lanes.
  [[nodiscard]] int64_t team_results(StepId id) const {
    Site site{any_coordinates(steps_[id].shape), {}};
    const Coordinates kept = site.at;
    int64_t results = 1;
    for (StepId at = steps_[id].inputs.front();
         !steps_[at].inputs.empty() && !steps_[at].as<Step::Reduce>();) {
      if (const auto* transform = steps_[at].as<Step::Transform>()) {
        if (std::ranges::any_of(kept, std::bind_front(mentions, site.at[transform->axis])))
          results *= transform->length;
        if (transform->trip != Step::Transform::Trip::continues) break;
      }
      site = step_back(steps_, at, site);
      at = steps_[at].inputs.front();
    }
    return std::max(results, static_cast<int64_t>(std::min<double>(inner_elements(id), kWarp)));
  }

  /// Of the reduction that has just been added, if that pays.
  void split(StepId id) {
    const Size count = count_of(id);
    const Size results = element_count(steps_[id].shape);
    const int64_t least_results = team_results(id);
    const auto each = static_cast<double>(least_results);
    if (count.is_constant() && count.typical() <= std::max(kLeastSharedElements / each, kMostGatheredTerms))
      return;
    if (results.is_constant() && results.typical() >= kEnoughTeams * target_.processors * each) return;
    const Size by_work = floor_div(count, Size(std::max<int64_t>(kLeastPartElements / least_results, 2)));
    const Size parts = max(min(min(by_work, floor_div(Size(kMostPartElements), results)), kMostParts), 1);
    if (parts == 1) return;

    Step& first = shared_.steps.back();
    auto& partial = std::get<Step::Reduce>(first.action);
    const Step second{Step::Reduce{partial.combines, {partial.axes.front()}, Role::final},
                      {shared_.steps.size() - 1},
                      first.shape,
                      first.dtype,
                      first.op};
    partial.role = Role::partial;
    first.shape[partial.axes.front()] = parts;
    shared_.add(second);
  }

  const Graph& graph_;
  Steps steps_;
  const Target& target_;
  std::vector<std::vector<StepId>> readers_;
  Graph shared_{graph_.sources, {}, graph_.sinks};
};

}  // namespace

Graph assign_roles(const Graph& graph, const Target& target) { return RoleAssigner(graph, target).assign(); }

}  // namespace heddle
