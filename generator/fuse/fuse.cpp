// Anchors and sinks are taken in order, and each joins the kernels of the anchors that feed it, as far as one
// tile holds them all. Other steps belong to no kernel: each that needs one works it out. Where an anchor's
// result must go through memory, it is first pushed to where the array is smallest.
#include "generator/fuse/fuse.hpp"

#include <algorithm>

#include "generator/fuse/extract.hpp"
#include "generator/fuse/intermediate.hpp"
#include "generator/fuse/room.hpp"
#include "generator/fuse/stored.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

using GroupId = size_t;

/// A group, while the graph is being cut.
struct OpenGroup : Group {
  /// The anchors and stored steps that it is made of, and does not itself work out.
  std::set<StepId> feeders = {};
  double tile_bytes = 0;
  std::string cut = {};

  void absorb(const OpenGroup& other) {
    anchors.insert(anchors.end(), other.anchors.begin(), other.anchors.end());
    std::ranges::sort(anchors);
    sinks.insert(sinks.end(), other.sinks.begin(), other.sinks.end());
    feeders.insert(other.feeders.begin(), other.feeders.end());
    for (const StepId anchor : anchors) feeders.erase(anchor);
    tile_bytes = std::max(tile_bytes, other.tile_bytes);
    if (!other.cut.empty()) cut = other.cut;
  }
};

class Fuser {
 public:
  Fuser(const Graph& graph, const Target& target, int64_t spare_bytes)
      : graph_(graph),
        steps_(graph.steps),
        target_(target),
        readers_(graph.readers()),
        stored_(choose_stored(graph, target.weights().storing, spare_bytes)) {
    for (const Sink& sink : graph.sinks) sinks_[sink.step].push_back(sink);
    for (const auto& entry : stored_)
      sinks_.try_emplace(entry.first, 1, Sink{entry.first, array_of(entry.first)});
  }

  std::vector<FusedKernel> fuse() {
    for (StepId id = 0; id < steps_.size(); ++id) {
      if (is_anchor_at(id) && !group_of_.contains(id)) add_trip(id);
      if (!sinks_.contains(id)) continue;
      for (const Sink& sink : sinks_[id]) add_sink(sink);
    }
    for (const auto& entry : groups_) {
      for (const StepId feeder : entry.second.feeders) {
        const StepId cut = loaded_for(feeder);
        if (sinks_.try_emplace(cut, 1, Sink{cut, array_of(cut)}).second)
          groups_[group_of_[feeder]].sinks.push_back(sinks_[cut].front());
      }
    }
    std::vector<FusedKernel> kernels;
    const std::vector<GroupId> order = running_order();
    for (const GroupId group : order) {
      std::optional<FusedKernel> kernel = kernel_of(groups_[group]);
      ensure(kernel.has_value(), "a group that was accepted makes a kernel");
      if (!kernels.empty())
        kernel->cut = groups_[group].cut.empty() ? "it has no tile in common with it" : groups_[group].cut;
      for (const GroupId maker : makers_of_parts(groups_[group]))
        kernel->finishes = std::ranges::find(order, maker) - order.begin();
      kernels.push_back(std::move(*kernel));
    }
    return kernels;
  }

 private:
  [[nodiscard]] bool is_anchor_at(StepId id) const { return is_anchor(steps_[id]); }
  [[nodiscard]] bool is_partial(StepId id) const {
    return reduction_in(Step::Reduce::Role::partial, steps_[id]) != nullptr;
  }
  [[nodiscard]] bool is_shared(StepId id) const { return readers_[id].size() != 1 || sinks_.contains(id); }

  [[nodiscard]] bool is_output(StepId id) const {
    return std::ranges::count(graph_.sinks, id, &Sink::step) > 0;
  }

  /// Where a step lies if it goes through memory. One that is an output anyway is read from there.
  [[nodiscard]] Array array_of(StepId id) const {
    return sinks_.contains(id) ? sinks_.at(id).front().array : intermediate(graph_, readers_, id);
  }

  [[nodiscard]] std::vector<StepId> leaves_of(StepId from) const {
    const auto is_leaf = [&](StepId id) {
      return is_anchor_at(id) || stored_.contains(id) || graph_.source_at(id);
    };
    std::vector<StepId> leaves = upstream(steps_, from, is_leaf);
    std::erase_if(leaves, [&](StepId id) { return id == from || !is_leaf(id); });
    return leaves;
  }

  [[nodiscard]] std::set<StepId> feeders_of(StepId from) const {
    std::set<StepId> feeders;
    for (const StepId leaf : leaves_of(from)) {
      if (!graph_.source_at(leaf)) feeders.insert(leaf);
    }
    return feeders;
  }

  /// The step that is stored if another kernel needs the anchor. Every path from that leads through it.
  [[nodiscard]] StepId cut_after(StepId anchor) const {
    StepId best = anchor;
    std::optional<StepId> before_transpose;
    double instructions = 0;
    for (StepId at = anchor; !is_shared(at);) {
      at = readers_[at].front();
      const bool must_push = steps_[at].as<Step::Fold>() != nullptr;
      instructions += instructions_of({&steps_[at], 1});
      if (!can_push(steps_[at]) || (!must_push && instructions > kMostFusedInstructions) ||
          (steps_[at].inputs.size() > 1 && feeders_of(at).size() > 1))
        break;
      if (view_in<View::Permute>(steps_[at])) before_transpose = before_transpose.value_or(best);
      if (must_push || sinks_.contains(at) || steps_[at].bytes() <= steps_[best].bytes()) best = at;
    }
    // A line that needs a cluster has no room for neighbours, so its readers had better transpose it
    // themselves.
    const auto* transform = steps_[anchor].as<Step::Transform>();
    const bool is_long =
        transform && transform->length * bytes_of(steps_[anchor].dtype) > 2 * target_.block_capacity();
    return is_long && readers_[best].size() > 1 && !is_output(best) ? before_transpose.value_or(best) : best;
  }

  [[nodiscard]] StepId loaded_for(StepId feeder) const {
    return is_anchor_at(feeder) ? cut_after(feeder) : feeder;
  }

  [[nodiscard]] std::optional<FusedKernel> kernel_of(const OpenGroup& open) const {
    std::set<StepId> loaded;
    for (const StepId feeder : open.feeders) loaded.insert(loaded_for(feeder));
    const auto memory = [&](StepId id) -> std::optional<Array> {
      if (const Array* source = graph_.source_at(id)) return *source;
      return loaded.contains(id) ? std::optional(array_of(id)) : std::nullopt;
    };
    return extract(open, {graph_, memory, [&](StepId id) { return is_shared(id); }});
  }

  /// The next transform, if it was planned to share a trip with this one.
  [[nodiscard]] std::optional<StepId> continuation_of(StepId at) const {
    while (!is_shared(at)) {
      at = readers_[at].front();
      if (const auto* next = steps_[at].as<Step::Transform>())
        return next->trip == Step::Transform::Trip::continues ? std::optional(at) : std::nullopt;
      const auto* view = steps_[at].as<View>();
      if (!is_pointwise(steps_[at]) && (!view || only_axis_of(*view) < 0)) break;
    }
    return std::nullopt;
  }

  void add_trip(StepId first) {
    OpenGroup trip;
    for (std::optional<StepId> at = first; at; at = continuation_of(*at))
      trip.absorb({{{*at}, {}}, feeders_of(*at)});
    trip.tile_bytes = tile_bytes(kernel_of(trip).value(), target_);
    const auto* transform = steps_[first].as<Step::Transform>();
    if (transform && transform->trip == Step::Transform::Trip::begins) {
      trip.cut = "the transform is too large, or its columns too narrow, for one trip";
      return place(trip, {});
    }
    join(std::move(trip));
  }

  void add_sink(const Sink& sink) {
    OpenGroup open{{{}, {sink}}, is_anchor_at(sink.step) ? std::set{sink.step} : feeders_of(sink.step)};
    const StepId last = open.feeders.empty() ? 0 : *open.feeders.rbegin();
    if (open.feeders.size() == 1 && is_anchor_at(last) && cut_after(last) == sink.step) {
      open.absorb(groups_[group_of_[last]]);
      return place(open, {group_of_[last]});
    }
    join(std::move(open));
  }

  /// Takes in the groups that feed the open one, latest first. If there is none, it looks for a sibling.
  void join(OpenGroup open) {
    std::set<GroupId> joined;
    const std::set<StepId> feeders = open.feeders;
    std::string cut;
    for (auto feeder = feeders.rbegin(); feeder != feeders.rend(); ++feeder) {
      if (joined.contains(group_of_[*feeder])) continue;
      const std::optional<std::string> refusal =
          is_partial(*feeder)     ? "the parts of a reduction meet in memory"
          : is_anchor_at(*feeder) ? try_to_absorb(open, joined, group_of_[*feeder])
                                  : stored_.at(*feeder);
      if (cut.empty()) cut = refusal.value_or("");
    }
    for (auto other = groups_.begin(); joined.empty() && other != groups_.end(); ++other) {
      if (are_siblings(open, other->second)) try_to_absorb(open, joined, other->first);
    }
    if (open.cut.empty()) open.cut = cut;
    place(open, joined);
  }

  /// The groups whose partial reductions the open one loads.
  [[nodiscard]] std::set<GroupId> makers_of_parts(const OpenGroup& open) const {
    std::set<GroupId> makers;
    for (const StepId feeder : open.feeders) {
      if (is_partial(feeder)) makers.insert(group_of_.at(feeder));
    }
    return makers;
  }

  /// Whether they have no transform, and fill one output, finish one kernel's reductions, or read a large
  /// array that one kernel would read once.
  [[nodiscard]] bool are_siblings(const OpenGroup& a, const OpenGroup& b) const {
    const auto is_transform = [&](StepId id) { return steps_[id].as<Step::Transform>() != nullptr; };
    if (std::ranges::any_of(a.anchors, is_transform) || std::ranges::any_of(b.anchors, is_transform))
      return false;
    const auto largest_step = [&](const OpenGroup& open) {
      return open.anchors.empty() ? open.sinks.front().step : steps_[open.anchors.front()].inputs.front();
    };
    const double elements = steps_[largest_step(a)].elements();
    if (elements != steps_[largest_step(b)].elements()) return false;
    if (!makers_of_parts(a).empty()) return makers_of_parts(a) == makers_of_parts(b);
    if (a.anchors.empty() && b.anchors.empty() && a.sinks.front().array.lies_in(b.sinks.front().array.buffer))
      return true;
    const auto reads = [&](StepId from) {
      std::vector<StepId> leaves = is_anchor_at(from) ? std::vector<StepId>() : leaves_of(from);
      leaves.push_back(from);
      return leaves;
    };
    const std::vector<StepId> others = reads(largest_step(b));
    return std::ranges::any_of(reads(largest_step(a)), [&](StepId leaf) {
      return 4 * steps_[leaf].elements() >= elements && std::ranges::count(others, leaf) > 0;
    });
  }

  /// Returns why not, if it does not.
  std::optional<std::string> try_to_absorb(OpenGroup& open, std::set<GroupId>& joined, GroupId other) {
    OpenGroup both = groups_[other];
    both.absorb(open);
    both.cut = groups_[other].cut;
    std::set<GroupId> all = joined;
    all.insert(other);
    if (waits_for_itself(both, all)) return "it needs a result of the one before in memory";
    if (makers_of_parts(both).size() > 1) return kOtherLoop;
    const std::optional<FusedKernel> kernel = kernel_of(both);
    if (!kernel) return kMovesBetweenTiles;
    if (std::optional<std::string> found = obstacle(*kernel, both.tile_bytes, target_)) return found;
    both.tile_bytes = tile_bytes(*kernel, target_);
    open = std::move(both);
    joined = std::move(all);
    return std::nullopt;
  }

  /// Whether a group that is made of these groups would load something that depends on one of them.
  [[nodiscard]] bool waits_for_itself(const OpenGroup& open, const std::set<GroupId>& members) const {
    std::vector<StepId> waiting(open.feeders.begin(), open.feeders.end());
    for (std::set<GroupId> seen; !waiting.empty();) {
      const GroupId group = group_of_.at(waiting.back());
      waiting.pop_back();
      if (members.contains(group)) return true;
      const std::set<StepId>& feeders = groups_.at(group).feeders;
      if (seen.insert(group).second) waiting.insert(waiting.end(), feeders.begin(), feeders.end());
    }
    return false;
  }

  /// The open group takes the place of the groups that it has absorbed.
  void place(const OpenGroup& open, const std::set<GroupId>& absorbed) {
    const GroupId group = absorbed.empty() ? groups_made_++ : *absorbed.rbegin();
    for (const GroupId old : absorbed) groups_.erase(old);
    groups_[group] = open;
    for (const StepId anchor : open.anchors) group_of_[anchor] = group;
    for (const Sink& sink : open.sinks) {
      if (stored_.contains(sink.step) && sink.array.lies_in(array_of(sink.step).buffer) &&
          sink.array.offset == array_of(sink.step).offset)
        group_of_[sink.step] = group;
    }
  }

  /// Of those that are ready, small ones go first, so that the large follow each other closely. Those that
  /// overwrite an array go last, when all may have read it.
  [[nodiscard]] std::vector<GroupId> running_order() const {
    double largest = 0;
    for (const auto& entry : sinks_) largest = std::max(largest, steps_[entry.first].elements());
    std::map<GroupId, std::set<GroupId>> awaited;
    std::map<GroupId, std::vector<GroupId>> followers;
    std::set<std::tuple<bool, bool, GroupId>> ready;
    const auto enqueue = [&](GroupId group) {
      const std::vector<Sink>& sinks = groups_.at(group).sinks;
      ready.emplace(std::ranges::any_of(sinks, [](const Sink& sink) { return sink.overwrites.has_value(); }),
                    4 * steps_[sinks.front().step].elements() > largest, group);
    };
    for (const auto& [group, open] : groups_) {
      for (const StepId feeder : open.feeders) {
        if (awaited[group].insert(group_of_.at(feeder)).second)
          followers[group_of_.at(feeder)].push_back(group);
      }
      if (open.feeders.empty()) enqueue(group);
    }
    std::vector<GroupId> order;
    while (!ready.empty()) {
      order.push_back(std::get<GroupId>(ready.extract(ready.begin()).value()));
      for (const GroupId follower : followers[order.back()]) {
        awaited[follower].erase(order.back());
        if (awaited[follower].empty()) enqueue(follower);
      }
    }
    ensure(order.size() == groups_.size(), "no kernel waits for itself");
    return order;
  }

  const Graph& graph_;
  Steps steps_;
  const Target& target_;
  std::vector<std::vector<StepId>> readers_;
  std::map<StepId, std::string> stored_;
  std::map<StepId, std::vector<Sink>> sinks_;  ///< Other kernels read the first of a step's.
  std::map<GroupId, OpenGroup> groups_;
  std::map<StepId, GroupId> group_of_;  ///< Of the anchors and the stored steps.
  size_t groups_made_ = 0;
};

}  // namespace

std::vector<FusedKernel> fuse(const Graph& graph, const Target& target, int64_t spare_bytes) {
  return Fuser(graph, target, spare_bytes).fuse();
}

}  // namespace heddle
