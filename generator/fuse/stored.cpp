#include "generator/fuse/stored.hpp"

#include <algorithm>

#include "generator/fuse/room.hpp"
#include "generator/graph/sites.hpp"

namespace heddle {
namespace {

/// Of a step that makes each element from several: the most times that a thread may work it out for one of
/// its own elements.
constexpr double kMostFanIn = 8;
/// Each `as_complex` doubles what a thread loads.
constexpr double kMostPairs = 4;
/// Later passes recurse along a kernel's steps, and along the indices that these make.
constexpr int kMostDepth = 512;
/// For one element. So many take seconds to compile, and far longer to run than a trip through memory.
constexpr double kMostInstructions = 8000;

/// Neighbouring results of a reduction share the elements of its frames, which are then worked out about so
/// often.
constexpr double kSharedRepeats = 2;
constexpr double kProductRepeats = 16;
constexpr double kLeastSpectraToReorder = 4;

ViewContext context_of(const Shape& shape) { return std::hash<std::string>()(to_string(shape)); }

/// One way in which a step is asked for.
struct Use {
  double elements;
  double fan_in = 1;
  bool in_pairs = false;    ///< Both parts of a complex element are asked for.
  bool is_reduced = false;  ///< The elements are the terms of a reduction, or go into those.
};

class StoreChooser {
 public:
  StoreChooser(const Graph& graph, const StoringWeights& weights)
      : graph_(graph), weights_(weights), steps_(graph.steps), uses_(steps_.size()) {}

  std::map<StepId, std::string> choose(int64_t spare_bytes) {
    bound_depth();
    bound_code();
    store_around_indices();
    store_late_folds();
    store_transposed_filters(spare_bytes);
    // Sinks of one shape are likely to share a kernel.
    for (const Sink& sink : graph_.sinks)
      uses_[sink.step].emplace(context_of(sink.array.shape), Use{steps_[sink.step].elements()});
    for (StepId id = steps_.size(); id-- > 0;) visit(id);
    for (const Step& step : steps_) {
      if (step.as<Step::Transform>() && !is_leaf(step.inputs.front()) &&
          work_of(step.inputs.front()).instructions > kMostFusedInstructions)
        stored_.emplace(step.inputs.front(), kTooMuchCode);
    }
    return std::move(stored_);
  }

 private:
  /// To work out one element of a step from memory or from anchors.
  struct Work {
    double instructions = 0;
    double bytes = 0;
    double most_elements = 0;  ///< Of a step that it starts from.
    bool follows_anchor = false;
    bool loads_each = false;  ///< It reads an array that has as many elements as it has.
  };

  [[nodiscard]] bool is_leaf(StepId id) const {
    return is_anchor(steps_[id]) || steps_[id].as<Step::Source>() || stored_.contains(id);
  }

  [[nodiscard]] Work work_of(StepId from) const {
    Work work;
    for (const StepId id : upstream(steps_, from, [&](StepId below) { return is_leaf(below); })) {
      const Step& step = steps_[id];
      work.follows_anchor = work.follows_anchor || is_anchor(step);
      if (is_leaf(id)) {
        work.loads_each = work.loads_each || (!is_anchor(step) && step.elements() >= steps_[from].elements());
        work.most_elements = std::max(work.most_elements, step.elements());
        work.bytes += std::min(step.elements() / steps_[from].elements(), 1.0) * bytes_of(step.dtype);
      } else {
        work.instructions += instructions_of({&step, 1});
      }
    }
    return work;
  }

  /// A kernel needs its indices before it has a tile.
  void store_around_indices() {
    for (StepId id = 0; id < steps_.size(); ++id) {
      if (steps_[id].as<Step::Scatter>()) stored_.emplace(id, "windows are added up in memory");
      for (StepId index : indices_of(steps_[id])) {
        while (!is_leaf(index) && steps_[index].as<View>()) index = steps_[index].inputs.front();
        if (!is_leaf(index) && work_of(index).follows_anchor)
          stored_.emplace(index, "its indices come from memory");
      }
    }
  }

  /// A fold can only be pushed. If its bins have other readers, no cut pushes it, so it needs a store of its
  /// own unless it is on the way to one output.
  void store_late_folds() {
    const std::vector<std::vector<StepId>> readers = graph_.readers();
    const auto is_output = [&](StepId id) { return std::ranges::count(graph_.sinks, id, &Sink::step) > 0; };
    const auto is_shared = [&](StepId id) { return readers[id].size() + (is_output(id) ? 1 : 0) > 1; };
    const auto leads_on = [&](StepId id) {
      return !is_shared(id) && !is_output(id) && steps_[readers[id].front()].inputs.size() == 1 &&
             can_push(steps_[readers[id].front()]);
    };
    for (StepId id = 0; id < steps_.size(); ++id) {
      if (!steps_[id].as<Step::Fold>()) continue;
      StepId bins = steps_[id].inputs.front();
      while (!is_shared(bins) && !is_anchor(steps_[bins])) bins = steps_[bins].inputs.front();
      if (!is_shared(bins)) continue;
      StepId end = id;
      while (leads_on(end)) end = readers[end].front();
      if (!readers[end].empty()) stored_.emplace(is_output(end) ? end : id, "its bins are folded in memory");
    }
  }

  /// A long transform leaves its digits in reverse order, so the neighbours of a filter's elements lie in
  /// other tiles. If many spectra share the filter, it had better be put in their order once.
  void store_transposed_filters(int64_t spare_bytes) {
    for (StepId id = 0; id < steps_.size(); ++id) {
      if (!steps_[id].as<Step::Map>() || steps_[id].inputs.size() < 2) continue;
      for (StepId input : steps_[id].inputs) {
        if (view_in<View::Broadcast>(steps_[input])) input = steps_[input].inputs.front();
        const Step& filter = steps_[input];
        const auto* order = view_in<View::Permute>(filter);
        if (order && order->axes.back() + 1 != std::ssize(order->axes) &&
            filter.bytes() > kLargestNearBytes && filter.bytes() <= static_cast<double>(spare_bytes) &&
            steps_[id].elements() >= kLeastSpectraToReorder * filter.elements() &&
            !work_of(input).follows_anchor && work_of(id).follows_anchor)
          stored_.emplace(input, "a filter is put in the order of the spectra once");
      }
    }
  }

  void bound_depth() {
    std::vector<int> depths(steps_.size());
    for (StepId id = 0; id < steps_.size(); ++id) {
      for (const StepId input : steps_[id].inputs) depths[id] = std::max(depths[id], depths[input] + 1);
      if (!is_leaf(id) && depths[id] > kMostDepth) stored_.emplace(id, kTooMuchCode);
      if (is_leaf(id)) depths[id] = 0;
    }
  }

  /// A map or a concatenation that would take too much code loads its costly inputs.
  void bound_code() {
    // These count a shared step once for each use, until it matters.
    std::vector<double> instructions(steps_.size());
    for (StepId id = 0; id < steps_.size(); ++id) {
      const Step& step = steps_[id];
      instructions[id] = instructions_of({&step, 1});
      for (const StepId input : step.inputs) instructions[id] += is_leaf(input) ? 0 : instructions[input];
      if (instructions[id] <= kMostInstructions || !(step.as<Step::Map>() || step.as<Step::Concatenate>()))
        continue;
      instructions[id] = work_of(id).instructions;
      if (instructions[id] <= kMostInstructions) continue;
      for (StepId input : step.inputs) {
        while (!is_leaf(input) && steps_[input].as<View>()) input = steps_[input].inputs.front();
        if (!is_leaf(input) && work_of(input).instructions > kMostFusedInstructions)
          stored_.emplace(input, kTooMuchCode);
      }
    }
  }

  /// Passes a step's uses on to its inputs.
  void visit(StepId id) {
    const Step& step = steps_[id];
    std::map<ViewContext, Use> uses = std::move(uses_[id]);
    if (step.inputs.empty()) return;
    if (const char* reason = is_anchor(step) ? nullptr : reason_to_store(id, uses))
      stored_.emplace(id, reason);
    if (is_leaf(id)) uses = {{id, Use{step.elements()}}};
    for (const auto& [context, use] : uses) {
      // Like sinks, reductions of one shape are likely to share a kernel.
      const ViewContext below = is_anchor(step) && step.as<Step::Reduce>()
                                    ? context_of(steps_[step.inputs.front()].shape)
                                    : context_below(steps_, id, context);
      for (const StepId input : step.inputs) uses_[input].emplace(below, use_below(id, use));
    }
  }

  [[nodiscard]] Use use_below(StepId id, Use use) const {
    const Step& step = steps_[id];
    const double all = steps_[step.inputs.front()].elements();
    const double factor = step.as<Step::AsComplex>() ? 2 : step.as<Step::AsReal>() && use.in_pairs ? 0.5 : 1;
    use = {is_anchor(step) ? all : use.elements * factor, use.fan_in * factor,
           step.as<Step::AsComplex>() || (use.in_pairs && is_pointwise(step)),
           use.is_reduced || step.as<Step::Reduce>()};
    if (use.is_reduced && view_in<View::Frame>(step))
      use.elements = std::min(use.elements, kSharedRepeats * all);
    return use;
  }

  [[nodiscard]] const char* reason_to_store(StepId id, const std::map<ViewContext, Use>& uses) const {
    const Step& step = steps_[id];
    double fan_in = 0;
    double elements = 0;
    double streams = 0;
    for (const auto& [context, use] : uses) {
      if (step.as<Step::AsComplex>() && 2 * use.fan_in > kMostPairs)
        return "one element would be made of too many";
      fan_in += use.fan_in;
      elements += use.elements;
      streams += std::min(use.elements / step.elements(), 1.0);
    }
    if (!is_pointwise(step) || (fan_in <= 1 && elements <= step.elements())) return nullptr;
    const Work work = work_of(id);
    const auto is_reduced = [](const auto& entry) { return entry.second.is_reduced; };
    // The terms that frames or broadcasts make may be far more than memory holds.
    if (std::ranges::any_of(uses, is_reduced) && step.elements() > work.most_elements && fan_in <= kMostFanIn)
      return nullptr;
    if (fan_in > kMostFanIn &&
        (step.inputs.size() > 1 || fan_in * work.instructions > kMostFusedInstructions))
      return "one element would be made of too many";
    // What follows an anchor is on its tile, or is stored where the graph is cut. But no cut falls after a
    // map of several anchors, so a product of matrices would work its factor out for every term.
    const double repeats = elements / step.elements();
    const bool is_factor =
        work.loads_each && repeats >= kProductRepeats && std::ranges::any_of(uses, is_reduced);
    if (work.follows_anchor && !is_factor) return nullptr;

    const auto reading = [&](double bytes) {
      return bytes * (streams + weights_.cached_byte * (repeats - streams));
    };
    const double own = bytes_of(step.dtype);
    const double hidden = step.bytes() > kLargestNearBytes && !is_factor
                              ? std::min(work.instructions, weights_.hidden_instructions)
                              : 0;
    const double again = reading(work.bytes) +
                         (repeats * work.instructions - (repeats - streams) * hidden) * weights_.instruction;
    const double once = work.bytes + own + reading(own) +
                        (work.instructions + repeats * weights_.load_instructions) * weights_.instruction +
                        weights_.launch / step.elements();
    return once < again ? "a value is worked out once, for all that share it" : nullptr;
  }

  const Graph& graph_;
  const StoringWeights& weights_;
  Steps steps_;
  std::vector<std::map<ViewContext, Use>> uses_;
  std::map<StepId, std::string> stored_;
};

}  // namespace

std::map<StepId, std::string> choose_stored(const Graph& graph, const StoringWeights& weights,
                                            int64_t spare_bytes) {
  return StoreChooser(graph, weights).choose(spare_bytes);
}

}  // namespace heddle
