#include "generator/fuse/domain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "generator/fuse/routes.hpp"
#include "generator/graph/sites.hpp"

namespace heddle {
namespace {

/// Each pull brings axes of its own, which later segments inherit. Axes that are one form a class.
class DomainFinder {
 public:
  explicit DomainFinder(FusedKernel& kernel) : kernel_(kernel) {}

  bool find() {
    const auto is_recall = [&](StepId id) { return kernel_.steps[id].as<Step::Recall>() != nullptr; };
    if (std::ranges::any_of(kernel_.index_steps(), is_recall)) return false;
    for (size_t segment = 0; segment < kernel_.segments.size(); ++segment) {
      if (!add_segment(segment)) return false;
    }
    std::map<size_t, int> numbers;
    for (size_t number = 0; number < kernel_.segments.size(); ++number) {
      Segment& segment = kernel_.segments[number];
      for (const Size& extent : kernel_.steps[segment.edge()].shape) {
        const size_t root = root_of(first_axes_[number] + segment.axes.size());
        const auto [entry, is_new] = numbers.emplace(root, numbers.size());
        if (is_new) kernel_.domain.push_back(extent);
        segment.axes.push_back(entry->second);
        if (axes_[root].whole) kernel_.whole.insert(entry->second);
      }
    }
    find_loop(keep_unequal_axes_whole());
    return std::ranges::all_of(kernel_.segments, [&](const Segment& segment) {
      return std::ranges::all_of(
          kernel_.whole, [&](int axis) { return kernel_.extent_at(segment.edge(), axis).is_constant(); });
    });
  }

 private:
  struct Axis {
    size_t parent;
    // These hold for the class, at its root.
    std::set<size_t> pulls;
    bool whole = false;
  };

  size_t root_of(size_t axis) {
    while (axes_[axis].parent != axis) axis = axes_[axis].parent;
    return axis;
  }

  void make_whole(size_t axis) { axes_[root_of(axis)].whole = true; }

  /// Two axes of one pull cannot be one. Those that would make them so stay apart, and whole.
  bool join(size_t a, size_t b) {
    Axis& kept = axes_[root_of(a)];
    Axis& joining = axes_[root_of(b)];
    if (&kept == &joining) return true;
    if (std::ranges::any_of(joining.pulls, [&](size_t pull) { return kept.pulls.contains(pull); })) {
      kept.whole = joining.whole = true;
      return false;
    }
    joining.parent = kept.parent;
    kept.pulls.merge(joining.pulls);
    kept.whole = kept.whole || joining.whole;
    return true;
  }

  /// Tiles can cut only an axis that every segment has in full, until it is reduced. An anchor needs all of a
  /// result that it is made from. Returns, for each segment, the axes that have been reduced on the way to
  /// it.
  std::vector<std::set<int>> keep_unequal_axes_whole() {
    std::vector<std::set<int>> spent(kernel_.segments.size());
    for (size_t number = 0; number < spent.size(); ++number) {
      const Segment& segment = kernel_.segments[number];
      for (const StepId recalled : kernel_.recalled_by(number)) {
        const size_t before = kernel_.segment_of(recalled);
        spent[number].merge(std::set(spent[before]));
        spent[number].merge(reduced_by(before));
      }
      if (is_anchor(kernel_.steps[segment.spine.back()])) kernel_.whole.merge(std::set(spent[number]));
      for (int axis = 0; axis < std::ssize(kernel_.domain); ++axis) {
        if (kernel_.extent_at(segment.edge(), axis) !=
            (spent[number].contains(axis) ? 1 : kernel_.domain[axis]))
          kernel_.whole.insert(axis);
      }
    }
    return spent;
  }

  [[nodiscard]] std::set<int> reduced_by(size_t number) const {
    const Segment& segment = kernel_.segments[number];
    std::set<int> axes;
    if (segment.kind != Segment::Kind::reduce) return axes;
    for (const int axis : kernel_.steps[segment.spine.back()].as<Step::Reduce>()->axes)
      axes.insert(segment.axes[axis]);
    return axes;
  }

  /// A kernel has one loop, along the axes that all reductions share, but for those that stay on the tile.
  void find_loop(const std::vector<std::set<int>>& spent) {
    const auto is_whole = [&](int axis) { return kernel_.whole.contains(axis); };
    std::set<int>& looped = kernel_.looped;
    std::vector<std::set<int>> wanted;
    for (size_t number = 0; number < spent.size(); ++number) {
      std::set<int> axes = reduced_by(number);
      std::erase_if(axes, is_whole);
      looped.insert(axes.begin(), axes.end());
      if (!axes.empty()) wanted.push_back(std::move(axes));
    }
    for (const int axis : looped) {
      if (!std::ranges::all_of(wanted, [&](const std::set<int>& axes) { return axes.contains(axis); }))
        kernel_.whole.insert(axis);
    }
    std::erase_if(looped, is_whole);
    for (size_t number = 0; number < spent.size(); ++number)
      kernel_.segments[number].follows_loop = !std::ranges::all_of(spent[number], is_whole);
  }

  bool add_segment(size_t number) {
    const Segment& segment = kernel_.segments[number];
    const Step& edge = kernel_.steps[segment.edge()];
    const bool pulls = segment.kind == Segment::Kind::pull;
    first_axes_.push_back(pulls ? axes_.size() : first_axes_[kernel_.segment_of(edge.inputs.front())]);
    for (size_t axis = 0; pulls && axis < edge.shape.size(); ++axis)
      axes_.push_back({axes_.size(), {number}});

    const std::vector<Route> routes = routes_of(kernel_, segment);
    for (StepId id = segment.begin; id < segment.end; ++id) {
      Step& step = kernel_.steps[id];
      if (pulls && step.as<Step::Fold>()) return false;
      // Indices lead into memory, and never into a tile.
      const auto takes = [&](StepId via) { return kernel_.steps[via].as<Step::Take>() != nullptr; };
      if (step.as<Step::Recall>() && std::ranges::any_of(routes[id - segment.begin].pulled, takes))
        return false;
      if (auto* recall = std::get_if<Step::Recall>(&step.action))
        recall->moves =
            !link(number, routes[id - segment.begin], step) || moved_.contains(step.inputs.front());
    }
    if (!pulls && !kernel_.ends_in_store(number)) follow_spine(number);
    for (const Step& step : kernel_.steps_of(segment)) {
      if (const auto* transform = step.as<Step::Transform>())
        make_whole(first_axes_[number] + transform->axis);
    }
    return true;
  }

  /// For a result that stays on the tile.
  void follow_spine(size_t number) {
    const Segment& segment = kernel_.segments[number];
    const Coordinates start = any_coordinates(kernel_.steps[segment.edge()].shape);
    Site site{start, {}};
    for (const StepId id : segment.spine) {
      if (kernel_.steps[id].as<Step::Unpair>()) moved_.insert(segment.spine.back());
      const auto* view = kernel_.steps[id].as<View>();
      if (view == nullptr) continue;
      make_whole(first_axes_[number] + only_axis_of(*view));
      site = step_forward(kernel_.steps[id], site);
    }
    if (site.at != start) moved_.insert(segment.spine.back());
  }

  /// Relates the axes of a segment's edge to those of a step that it recalls. Returns whether every element
  /// is wanted at its own coordinates.
  bool link(size_t segment, const Route& route, const Step& recall) {
    const Shape& shape = kernel_.steps[kernel_.segments[segment].edge()].shape;
    const Coordinates variables = any_coordinates(shape);
    Site site{variables, {}};
    for (const StepId id : route.pulled) {
      site = step_back(kernel_.steps, id, site);
      if (kernel_.steps[id].as<Step::AsComplex>())
        site.at.back() = Index::variable("part " + std::to_string(id), 2, kByBlock);
      const Step::Reduce* gathered = kernel_.steps[id].as<Step::Reduce>();
      for (const int axis : gathered ? gathered->axes : std::vector<int>()) {
        const Size& terms = kernel_.steps[kernel_.steps[id].inputs.front()].shape[axis];
        site.at[axis] = Index::variable(fmt::format("term {} {}", id, axis), terms.constant(), kByBlock);
      }
    }
    const auto uses_of = [&](size_t axis) {
      return std::ranges::count_if(site.at, [&](const Index& at) { return mentions(at, variables[axis]); });
    };
    const size_t wanted = first_axes_[segment];
    const size_t held = first_axes_[kernel_.segment_of(recall.inputs.front())];
    std::vector<bool> is_kept(shape.size());
    bool stays = true;
    for (size_t axis = 0; axis < site.at.size(); ++axis) {
      const Index& at = site.at[axis];
      size_t partner = std::ranges::find_if(variables, std::bind_front(mentions, at)) - variables.begin();
      // Which whole axes count as one matters only to speed.
      if (at.is_constant() && site.at.size() == shape.size() && uses_of(axis) == 0) partner = axis;
      const bool is_same =
          partner < shape.size() && join(wanted + partner, held + axis) && at == variables[partner];
      stays = stays && (is_same || recall.shape[axis] == 1);
      if (is_same && shape[partner] == recall.shape[axis] && uses_of(partner) <= 1) {
        is_kept[partner] = true;
      } else if (recall.shape[axis] != 1) {
        make_whole(held + axis);
      }
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const bool is_guarded = std::ranges::any_of(site.live.clauses(), [&](const Condition::Clause& clause) {
        return mentions(clause.value, variables[axis]);
      });
      if (shape[axis] == 1 || (is_kept[axis] && !is_guarded)) continue;
      make_whole(wanted + axis);
      stays = stays && uses_of(axis) > 0;
    }
    return stays;
  }

  FusedKernel& kernel_;
  std::vector<Axis> axes_;
  std::vector<size_t> first_axes_;  ///< For each segment.
  std::set<StepId> moved_;          ///< Results whose elements a push has given other coordinates.
};

}  // namespace

bool find_domain(FusedKernel& kernel) { return DomainFinder(kernel).find(); }

}  // namespace heddle
