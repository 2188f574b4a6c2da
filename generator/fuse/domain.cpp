#include "generator/fuse/domain.hpp"

#include <algorithm>
#include <map>

#include "generator/graph/sites.hpp"

namespace heddle {
namespace {

bool mentions(const Index& index, const Index& variable) {
  if (variable.is_constant()) return false;
  // Atoms are shared, so a walk that did not remember them could take exponential time.
  std::set<uint64_t> seen;
  for (std::vector<const Index*> waiting{&index}; !waiting.empty();) {
    const Index& next = *waiting.back();
    waiting.pop_back();
    for (const Index::Term& term : next.terms()) {
      if (!seen.insert(term.atom->hash).second) continue;
      for (const Index& operand : term.atom->operands) waiting.push_back(&operand);
    }
  }
  return seen.contains(variable.terms().front().atom->hash);
}

Coordinates any_coordinates(const Shape& shape) {
  Coordinates at;
  for (const Size& extent : shape) at.push_back(any_coordinate(at.size(), extent, kByBlock));
  return at;
}

/// Each pull brings axes of its own, which later segments inherit. Axes that are one form a class.
class DomainFinder {
 public:
  explicit DomainFinder(FusedKernel& kernel) : kernel_(kernel) {}

  bool find() {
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
        if (axes_[root].whole || (extent != 1 && axes_[root].pulls.size() < pulls_))
          kernel_.whole.insert(entry->second);
      }
    }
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

  bool add_segment(size_t number) {
    const Segment& segment = kernel_.segments[number];
    const Step& edge = kernel_.steps[segment.edge()];
    const bool pulls = segment.kind == Segment::Kind::pull;
    first_axes_.push_back(pulls ? axes_.size() : first_axes_[kernel_.segment_of(edge.inputs.front())]);
    for (size_t axis = 0; pulls && axis < edge.shape.size(); ++axis)
      axes_.push_back({axes_.size(), {number}});
    pulls_ += pulls ? 1 : 0;

    const std::vector<Route> routes = routes_of(kernel_, segment);
    for (StepId id = segment.begin; id < segment.end; ++id) {
      Step& step = kernel_.steps[id];
      if (pulls && step.as<Step::Fold>()) return false;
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
  size_t pulls_ = 0;
  std::set<StepId> moved_;  ///< Results whose elements a push has given other coordinates.
};

}  // namespace

bool find_domain(FusedKernel& kernel) { return DomainFinder(kernel).find(); }

Index any_coordinate(size_t axis, const Size& extent, Variation variation) {
  // Variables are known by their names, so one of another extent needs another name.
  const int64_t count = extent.range().most;
  return Index::variable(std::to_string(axis) + " below " + std::to_string(count), count, variation);
}

}  // namespace heddle
