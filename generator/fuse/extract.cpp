#include "generator/fuse/extract.hpp"

#include <algorithm>
#include <map>

#include "generator/fuse/domain.hpp"
#include "generator/fuse/ports.hpp"
#include "generator/fuse/strides.hpp"
#include "generator/graph/sites.hpp"

namespace heddle {
namespace {

constexpr double kMostExcess = 1.25;

/// Steps of the graph, each an input of the next.
using Path = std::vector<StepId>;

bool is_constant_along(const View& view, int axis) {
  return axis >= 0 && view.from[axis].is_constant() && view.to[axis].is_constant();
}

/// Whether a value can be pushed through the step and still be on the tile, with the same axes. On the way to
/// a reduction it must keep its first term, whose slot will hold the result.
bool pushes_on_tile(const Step& step, const Step::Reduce* reduction) {
  const auto* view = step.as<View>();
  if (view == nullptr) return is_pointwise(step) || (step.as<Step::Unpair>() && !reduction);
  // Woven elements are read from shared memory in pairs, but would be written one by one.
  if (const auto* unweave = std::get_if<View::Unweave>(&view->action); unweave && unweave->inverse)
    return false;
  const int axis = only_axis_of(*view);
  return has_inverse(*view) && is_constant_along(*view, axis) &&
         (!reduction || view->from == view->to || std::ranges::count(reduction->axes, axis) == 0);
}

bool pushes_to_store(const Step& step) {
  const auto* landing = step.as<Step::Land>();
  return landing ? !landing->leaves : can_push(step);
}

/// Whether it only changes where or how elements are stored.
bool only_reorders(const Step& step) {
  const auto* view = step.as<View>();
  return step.as<Step::Cast>() ||
         (view && has_inverse(*view) && element_count(view->from) == element_count(view->to));
}

/// Whether a leading port's array has neighbours within a sector, and its strides along the domain show none.
bool hides_rows(const FusedKernel& kernel) {
  return std::ranges::any_of(std::array{kLoad, kStore}, [&](PortId port) {
    const Array& array = kernel.ports[port].array;
    const auto is_near = [&](const Size& stride) {
      return std::abs(stride.typical()) * array.plane_bytes() < kSectorBytes;
    };
    return std::ranges::any_of(array.strides, is_near) &&
           nearest_bytes(pattern_of(kernel, port)) >= kSectorBytes;
  });
}

class Extractor {
 public:
  Extractor(const Group& group, const Surroundings& surroundings)
      : group_(group), around_(surroundings), steps_(surroundings.graph.steps) {}

  std::optional<FusedKernel> with_anchors() {
    for (const StepId anchor : group_.anchors) {
      add_anchor(anchor);
      std::vector<std::pair<const Sink*, Path>> stores;
      for (const Sink& sink : group_.sinks) {
        if (last_feeder(sink.step).value_or(group_.anchors.back()) != anchor) continue;
        // A pull can recall the terms of reductions too, which a push would work out again.
        Path path = fed_path(sink.step, pushes_to_store);
        if (path.size() == 1) path = least_path(sink);
        stores.emplace_back(&sink,
                            terms_.empty() || is_own_anchor(path.front()) ? path : reordering_path(sink));
      }
      add_stores(stores);
    }
    return finish();
  }

  /// Several sinks share the tile on which their values are worked out, before each goes its own way.
  std::optional<FusedKernel> remap() {
    std::vector<std::pair<const Sink*, Path>> stores;
    for (const Sink& sink : group_.sinks) {
      Path path = group_.sinks.size() > 1 ? reordering_path(sink) : least_path(sink);
      if (!stores.empty() && steps_[path.front()].shape != steps_[stores.front().second.front()].shape)
        return std::nullopt;
      stores.emplace_back(&sink, std::move(path));
    }
    add_stores(stores);
    std::optional<FusedKernel> kernel = finish();
    const Path& own = stores.front().second;
    if (stores.size() > 1 || (own.size() > 1 && steps_[own[1]].as<Step::Fold>())) return kernel;
    const std::vector<StepId> led = leading_steps(kernel.value());
    const auto taken_at = [&](size_t first) {
      Extractor again(group_, around_);
      Path path(led.begin() + static_cast<ptrdiff_t>(first), led.end());
      if (stores.front().second.size() > 1) path.push_back(stores.front().second.back());
      again.add_stores({{stores.front().first, path}});
      return again.finish();
    };
    size_t first = after_views(led);
    kernel = taken_at(first);
    if (!kernel || around_.loads_take_all_views) return kernel;
    // A view after a transpose may leave the source's rows no stride of their own. The store then takes that
    // view, unless it would throw away much of what was loaded.
    const double most_elements = kMostExcess * element_count(kernel->domain).typical();
    for (; first > 0 && hides_rows(*kernel) && can_push(steps_[led[first]]); --first) {
      if (!steps_[led[first]].as<View>()) continue;
      std::optional<FusedKernel> other = taken_at(first - 1);
      if (other && !hides_rows(*other) && element_count(other->domain).typical() <= most_elements)
        return other;
    }
    return kernel;
  }

 private:
  /// Scatters and folds cannot be pulled.
  [[nodiscard]] Path least_path(const Sink& sink) const {
    Path path{sink.step};
    while (!around_.memory(path.front()) && !is_own_anchor(path.front())) {
      const Step& step = steps_[path.front()];
      const bool must_push = step.as<Step::Scatter>() || step.as<Step::Fold>();
      if (!must_push && (step.inputs.size() != 1 || !can_push(step))) break;
      path.insert(path.begin(), step.inputs.front());
      if (must_push) return path;
    }
    return {sink.step};
  }

  /// Back from the sink, through the steps that only change where or how elements are stored.
  [[nodiscard]] Path reordering_path(const Sink& sink) const {
    Path path = least_path(sink);
    while (only_reorders(steps_[path.front()]) && !around_.memory(path.front()))
      path.insert(path.begin(), steps_[path.front()].inputs.front());
    return path;
  }

  /// The graph's steps from the leading load of a remap to its edge.
  [[nodiscard]] Path leading_steps(const FusedKernel& kernel) const {
    std::vector<bool> is_led(kernel.steps.size());
    for (StepId id = 0; id < is_led.size(); ++id) {
      is_led[id] = id == kernel.ports[kLoad].step ||
                   std::ranges::any_of(kernel.steps[id].inputs, [&](StepId input) { return is_led[input]; });
    }
    StepId at = kernel.segments.front().edge();
    Path path{origins_[at]};
    while (at != kernel.ports[kLoad].step) {
      at = *std::ranges::find_if(kernel.steps[at].inputs, [&](StepId input) { return is_led[input]; });
      path.insert(path.begin(), origins_[at]);
    }
    return path;
  }

  /// Where among those a lone sink's tile is best taken: after the last view, so that every view is one of a
  /// load, and after any casts that then narrow it.
  [[nodiscard]] size_t after_views(const Path& led) const {
    size_t first = led.size() - 1;
    while (first > 0 && is_pointwise(steps_[led[first]])) --first;
    while (first + 1 < led.size() && steps_[led[first + 1]].as<Step::Cast>() &&
           bytes_of(steps_[led[first + 1]].dtype) <= bytes_of(steps_[led[first]].dtype))
      ++first;
    return first;
  }

  [[nodiscard]] bool is_own_anchor(StepId step) const {
    return std::ranges::binary_search(group_.anchors, step);
  }

  /// How a step depends on the kernel's anchors.
  struct Feeding {
    std::optional<StepId> last;  ///< The latest that it depends on.
    bool in_place = true;        ///< Through pointwise steps alone.
  };

  Feeding feeding(StepId step) {
    if (const auto known = feedings_.find(step); known != feedings_.end()) return known->second;
    Feeding fed;
    if (is_own_anchor(step)) {
      fed.last = step;
    } else if (!around_.memory(step)) {
      for (const StepId input : steps_[step].inputs) {
        const Feeding below = feeding(input);
        if (below.last)
          fed = {std::max(fed.last, below.last),
                 fed.in_place && below.in_place && is_pointwise(steps_[step])};
      }
    }
    return feedings_[step] = fed;
  }

  std::optional<StepId> last_feeder(StepId step) { return feeding(step).last; }

  /// Back from `end` towards an anchor, through steps that `passes`, for as long as one path carries all
  /// that has moved on the tile.
  Path fed_path(StepId end, bool (*passes)(const Step&)) {
    Path path{end};
    while (!is_own_anchor(path.front()) && passes(steps_[path.front()])) {
      std::vector<StepId> fed = steps_[path.front()].inputs;
      std::erase_if(fed, [&](StepId input) { return !last_feeder(input); });
      if (fed.empty() || (fed.size() > 1 && !feeding(path.front()).in_place)) break;
      path.insert(path.begin(), std::ranges::max(fed, {}, [&](StepId input) { return last_feeder(input); }));
    }
    return path;
  }

  /// What is on the tile once all that can be pushed on the way to `end` has been. That is done before the
  /// exchange that `end` may need, and the rest after it.
  std::map<StepId, StepId> push_towards(StepId end, const Step::Reduce* reduction = nullptr) {
    Path path = fed_path(end, [](const Step&) { return true; });
    path.erase(std::find_if_not(path.begin() + 1, path.end(),
                                [&](StepId id) { return pushes_on_tile(steps_[id], reduction); }),
               path.end());
    std::map<StepId, StepId> on_tile = everything_held();
    if (is_own_anchor(path.front()) && path.size() > 1)
      on_tile[path.back()] = push(path, held_.at(path.front()));
    return on_tile;
  }

  /// The step at which a transform's input is to land, if there is one.
  [[nodiscard]] std::optional<StepId> landing_before(StepId input) const {
    for (StepId at = input; !is_own_anchor(at); at = steps_[at].inputs.front()) {
      if (const auto* landing = steps_[at].as<Step::Land>())
        return landing->leaves ? std::nullopt : std::optional(at);
      if (around_.memory(at)) break;
    }
    return std::nullopt;
  }

  /// What is on the tile once a transform's input has come as near as it can without an exchange.
  std::map<StepId, StepId> approach(StepId input) {
    const std::optional<StepId> landing = landing_before(input);
    if (!landing) return push_towards(input);
    const bool is_next = steps_[input].inputs.size() == 1 && steps_[input].inputs.front() == *landing &&
                         pushes_on_tile(steps_[input], nullptr);
    if (last_feeder(*landing)) return push_towards(is_next ? input : *landing);
    std::map<StepId, StepId> on_tile = everything_held();
    on_tile[*landing] = pull({*landing}, everything_held()).front();
    if (is_next) on_tile[input] = push({*landing, input}, on_tile[*landing]);
    return on_tile;
  }

  void add_anchor(StepId anchor) {
    Step step = steps_[anchor];
    const StepId input = step.inputs.front();
    const auto* reduction = step.as<Step::Reduce>();
    if (reduction && !last_feeder(input) && !terms_.contains(input)) pull_terms(steps_[input].shape);
    if (!continues_segment(anchor)) {
      std::map<StepId, StepId> on_tile = reduction ? push_towards(input, reduction) : approach(input);
      if (!on_tile.contains(input)) {
        const StepId pulled = pull({input}, on_tile).front();
        on_tile[input] = pulled;
        if (reduction) terms_[input] = pulled;
      }
      open(reduction ? Segment::Kind::reduce : Segment::Kind::transform, held_);
      segment().spine = {recall(input, on_tile[input])};
    }
    // A team makes one part.
    if (reduction) step.shape[reduction->axes.front()] = 1;
    step.inputs = {segment().spine.back()};
    segment().spine.push_back(held_[anchor] = add(anchor, std::move(step)));
  }

  /// One pull serves all the reductions and sinks of that shape that are made from memory alone.
  void pull_terms(const Shape& shape) {
    std::set<StepId> wanted;
    for (const StepId anchor : group_.anchors) {
      if (steps_[anchor].as<Step::Reduce>()) wanted.insert(steps_[anchor].inputs.front());
    }
    for (const Sink& sink : group_.sinks) wanted.insert(reordering_path(sink).front());
    std::erase_if(wanted, [&](StepId id) { return steps_[id].shape != shape || last_feeder(id); });
    const std::vector<StepId> pulled = pull({wanted.begin(), wanted.end()}, {});
    for (auto next = pulled.begin(); const StepId id : wanted) terms_[id] = *next++;
  }

  [[nodiscard]] std::map<StepId, StepId> everything_held() const {
    std::map<StepId, StepId> all = held_;
    all.insert(terms_.begin(), terms_.end());
    return all;
  }

  [[nodiscard]] bool continues_segment(StepId transform) {
    const StepId input = steps_[transform].inputs.front();
    if (!held_.contains(input) || held_[input] + 1 != kernel_.steps.size() || around_.is_shared(input) ||
        segment().kind != Segment::Kind::transform || !steps_[transform].as<Step::Transform>())
      return false;
    const Step::Transform& next = *steps_[transform].as<Step::Transform>();
    const auto is_plain = [](const Step::Transform& one) {
      return one.kind == Step::Transform::Kind::complex && !one.rader;
    };
    return is_plain(next) &&
           std::ranges::all_of(kernel_.steps_of(segment()).subspan(1), [&](const Step& step) {
             return is_plain(*step.as<Step::Transform>()) && step.as<Step::Transform>()->axis != next.axis;
           });
  }

  /// Paths that do not start on the tile start from a pull, which those of one shape share.
  void add_stores(const std::vector<std::pair<const Sink*, Path>>& stores) {
    std::map<StepId, StepId> starts = everything_held();
    for (const auto& [sink, path] : stores) {
      if (!starts.contains(path.front())) {
        std::vector<StepId> wanted;
        for (const auto& other : stores) {
          const StepId start = other.second.front();
          if (!starts.contains(start) && steps_[start].shape == steps_[path.front()].shape &&
              std::ranges::count(wanted, start) == 0)
            wanted.push_back(start);
        }
        const std::vector<StepId> pulled = pull(
            wanted, wanted.size() == 1 && steps_[path.front()].as<Step::Land>() ? push_towards(path.front())
                                                                                : everything_held());
        for (size_t i = 0; i < wanted.size(); ++i) starts[wanted[i]] = pulled[i];
      }
      const StepId stored = push(path, starts[path.front()]);
      kernel_.ports.push_back({sink->array, true, kernel_.segments.size() - 1, stored});
      if (const auto* partial = reduction_in(Step::Reduce::Role::partial, steps_[sink->step]))
        kernel_.ports.back().array.part_axis = partial->axes.front();
    }
  }

  Segment& segment() { return kernel_.segments.back(); }

  void open(Segment::Kind kind, const std::map<StepId, StepId>& on_tile) {
    kernel_.segments.push_back({kind, kernel_.steps.size(), kernel_.steps.size()});
    on_tile_ = on_tile;
    copies_.clear();
  }

  std::vector<StepId> pull(const std::vector<StepId>& wanted, const std::map<StepId, StepId>& on_tile) {
    open(Segment::Kind::pull, on_tile);
    for (const StepId step : wanted) segment().spine.push_back(copy(step, 0));
    return segment().spine;
  }

  /// `start` is the kernel's own step for the first of the path.
  StepId push(const Path& path, StepId start) {
    open(Segment::Kind::push, held_);
    ViewContext context = 0;
    segment().spine = {copies_[{path.front(), context}] = recall(path.front(), start)};
    for (const StepId id : std::span(path).subspan(1)) {
      Step step = steps_[id];
      for (StepId& input : step.inputs) input = copy(input, context);
      if (!is_pointwise(step)) context = mix_hash(~context, id);
      segment().spine.push_back(copies_[{id, context}] = add(id, std::move(step)));
    }
    return segment().spine.back();
  }

  /// The kernel's step for one of the graph's, as the segment at hand wants it in that context.
  StepId copy(StepId id, ViewContext context) {
    if (const auto known = copies_.find({id, context}); known != copies_.end()) return known->second;
    if (on_tile_.contains(id)) return copies_[{id, context}] = recall(id, on_tile_[id]);
    Step step = steps_[id];
    if (std::optional<Array> array = around_.memory(id)) {
      step = {Step::Source{kernel_.ports.size()}, {}, step.shape, step.dtype};
      kernel_.ports.push_back({std::move(*array), false, kernel_.segments.size() - 1, kernel_.steps.size()});
    }
    // Indices are wanted where the result is, and are loaded first.
    if (step.as<Step::Take>()) step.inputs.back() = copy(step.inputs.back(), context);
    for (StepId& input : std::span(step.inputs).first(step.inputs.size() - indices_of(step).size()))
      input = copy(input, context_below(steps_, id, context));
    return copies_[{id, context}] = add(id, std::move(step));
  }

  StepId recall(StepId id, StepId held) {
    return add(id, {Step::Recall{}, {held}, kernel_.steps[held].shape, steps_[id].dtype});
  }

  StepId add(StepId origin, Step step) {
    origins_.push_back(origin);
    kernel_.steps.push_back(std::move(step));
    return segment().end++;
  }

  std::optional<FusedKernel> finish() {
    if (!find_domain(kernel_)) return std::nullopt;
    if (!group_.sinks.empty()) arrange_ports(kernel_);
    return kernel_;
  }

  const Group& group_;
  const Surroundings& around_;
  Steps steps_;
  std::map<StepId, Feeding> feedings_;
  FusedKernel kernel_;
  std::vector<StepId> origins_;  ///< For each of the kernel's steps, the graph's.
  // These lead from the graph's steps to the kernel's.
  std::map<StepId, StepId> held_;     ///< The anchors so far.
  std::map<StepId, StepId> terms_;    ///< What has been pulled for reductions.
  std::map<StepId, StepId> on_tile_;  ///< What the segment at hand may recall.
  std::map<std::pair<StepId, ViewContext>, StepId> copies_;
};

}  // namespace

std::optional<FusedKernel> extract(const Group& group, const Surroundings& surroundings) {
  Extractor extractor(group, surroundings);
  return group.anchors.empty() ? extractor.remap() : extractor.with_anchors();
}

}  // namespace heddle
