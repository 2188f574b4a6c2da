// Transforms share a kernel while their tile fits and the steps between them stay inside it. The other steps
// fold into the store before them or the load after them, with the cut where the array is smallest.
#include "generator/fuse/fuse.hpp"

#include <utility>

#include "generator/lower/trips.hpp"

namespace heddle {
namespace {

constexpr int kMostTransformsInAKernel = 12;
/// A thread repeats the steps for each of its elements, so costlier ones would take too long to compile.
constexpr double kMostFusedInstructions = 400;
/// Each `as_complex` doubles the elements that a thread loads, and a chain of them would do so without end.
constexpr double kMostFanIn = 4;

bool is_transform(const Step& step) { return step.as<Step::Transform>() != nullptr; }

/// The most that the tile holds at any point. Only complex values can cross shared memory in two halves.
double tile_bytes(Steps steps, const Target& target) {
  const double real_weight =
      std::max(static_cast<double>(block_capacity(target)) / target.block_shared_bytes, 1.0);
  const std::set<int> axes = whole_axes(steps);
  double most = 0;
  for (const Step& step : steps) {
    double bytes = std::max(bytes_of(step.to_dtype), 4);
    if (!is_complex(step.to_dtype) && &step != &steps.back()) bytes *= real_weight;
    for (const int axis : axes) bytes *= step.to[axis].typical();
    most = std::max(most, bytes);
  }
  return most;
}

/// Whether the step moves no element, or only along one axis that a tile could hold whole.
bool stays_in_tile(const Step& step) {
  const int axis = step.as<View>() ? only_axis_of(*step.as<View>()) : -1;
  return is_pointwise(step) || (axis >= 0 && step.from[axis].is_constant());
}

/// Why the last of `steps` cannot join the first `held` of them in a kernel; empty if it can.
std::string obstacle(Steps steps, size_t held) {
  const Steps between = steps.subspan(held, steps.size() - held - 1);
  const Step::Transform& next = *steps.back().as<Step::Transform>();
  if (next.trip == Step::Transform::Trip::begins)
    return "the transform is too large, or its columns too narrow, for one trip";
  if (!std::ranges::all_of(between, stays_in_tile)) return "a view moves elements between tiles";
  if (std::ranges::count_if(steps, is_transform) > kMostTransformsInAKernel ||
      instructions_of(steps) > kMostFusedInstructions) {
    return "one kernel would have too much code";
  }
  return "";
}

/// The same, for the room that they need together.
std::string lack_of_room(Steps steps, size_t held, size_t next, const Target& target) {
  const auto capacity = static_cast<double>(block_capacity(target));
  const double bytes = tile_bytes(steps, target);
  const std::set<int> axes = whole_axes(steps);
  const Shape& shape = steps.back().to;
  const double inner = element_count(Shape(shape.begin() + *axes.rbegin() + 1, shape.end())).typical();
  if (bytes * std::min(inner, 64.0 / bytes_of(steps.back().to_dtype)) <= capacity) return "";
  const bool grows =
      bytes > std::max(tile_bytes(steps.first(held), target), tile_bytes(steps.subspan(next), target));
  // Across a cluster, only the element's holder can say where it goes.
  const bool stays_put = std::ranges::all_of(steps.subspan(held, next - held), is_pointwise);
  return !grows && (bytes <= capacity || stays_put) ? ""
                                                    : "the tile of both transforms would not fit on chip";
}

class Partitioner {
 public:
  Partitioner(const Job& job, const Target& target)
      : steps_(job.steps()), source_(job.source()), target_(target) {}

  std::vector<Part> parts(const Array& destination) {
    for (size_t first = next_transform(0); first < steps_.size();) {
      limit_fan_in(first);
      if (instructions_of(steps_.subspan(done_, first - done_)) > kMostFusedInstructions)
        add_remap(first, "one kernel would have too much code");
      size_t end = trip_end(first);
      std::string cut;
      while (cut.empty() && next_transform(end) < steps_.size()) {
        const size_t next = next_transform(end);
        cut = obstacle(steps_.subspan(first, next + 1 - first), end - first);
        if (cut.empty())
          cut =
              lack_of_room(steps_.subspan(first, trip_end(next) - first), end - first, next - first, target_);
        if (cut.empty()) end = trip_end(next);
      }
      add_kernel(first, end, best_cut(end),
                 cut.empty() ? "the remaining steps repeat or add elements, or are long" : cut);
      first = next_transform(end);
    }
    limit_fan_in(steps_.size());
    if (done_ < steps_.size() || parts_.empty()) add_remap(steps_.size(), "");
    parts_.back().plan.destination = destination;
    return std::move(parts_);
  }

 private:
  [[nodiscard]] size_t next_transform(size_t from) const {
    return std::ranges::find_if(steps_.subspan(from), is_transform) - steps_.begin();
  }

  /// Past the last transform that was planned to share a trip with the one at `first`.
  [[nodiscard]] size_t trip_end(size_t first) const {
    const size_t next = next_transform(first + 1);
    const bool continues = next < steps_.size() &&
                           steps_[next].as<Step::Transform>()->trip == Step::Transform::Trip::continues &&
                           std::ranges::all_of(steps_.subspan(first + 1, next - first - 1), stays_in_tile);
    return continues ? trip_end(next) : first + 1;
  }

  [[nodiscard]] double bytes_before(size_t position) const {
    return element_count(steps_[position - 1].to).typical() * bytes_of(steps_[position - 1].to_dtype);
  }

  [[nodiscard]] size_t best_cut(size_t after) const {
    size_t best = after;
    for (size_t cut = after + 1; cut <= steps_.size() && can_push(steps_[cut - 1]); ++cut) {
      const bool must_push = steps_[cut - 1].as<Step::Fold>() != nullptr;
      if (!must_push && instructions_of(steps_.subspan(after, cut - after)) > kMostFusedInstructions) break;
      if (must_push || cut == steps_.size() || bytes_before(cut) <= bytes_before(best)) best = cut;
    }
    return best;
  }

  /// Adds remaps until the steps before `end` can be folded into one load.
  void limit_fan_in(size_t end) {
    for (size_t next = done_; next < end; ++next) {
      if (fan_in(steps_.subspan(done_, next + 1 - done_)) > kMostFanIn)
        add_remap(next, "one element would be made of too many");
    }
  }

  /// The tile is taken after the last view, so that every view is one of the load, and after any casts that
  /// then narrow it.
  void add_remap(size_t end, const std::string& next_cut) {
    size_t core = end;
    while (core > done_ && is_pointwise(steps_[core - 1])) --core;
    while (core < end && steps_[core].as<Step::Cast>() &&
           bytes_of(steps_[core].to_dtype) <= bytes_of(steps_[core].from_dtype))
      ++core;
    add_kernel(core, core, end, next_cut);
  }

  void add_kernel(size_t load_end, size_t store_begin, size_t end, const std::string& next_cut) {
    KernelPlan plan{
        source_, {}, {steps_.begin() + done_, steps_.begin() + end}, load_end - done_, store_begin - done_};
    source_ = plan.destination = dense_array("workspace", plan.shape_at(end - done_),
                                             plan.dtype_at(end - done_), {BufferArgument::Role::workspace});
    parts_.push_back({std::move(plan), std::exchange(cut_, next_cut)});
    done_ = end;
  }

  Steps steps_;
  Array source_;
  const Target& target_;
  std::vector<Part> parts_;
  size_t done_ = 0;
  std::string cut_;
};

}  // namespace

std::set<int> whole_axes(Steps steps) {
  std::set<int> axes;
  for (const Step& step : steps) {
    if (const auto* transform = step.as<Step::Transform>()) axes.insert(transform->axis);
    if (const auto* view = step.as<View>()) axes.insert(only_axis_of(*view));
  }
  return axes;
}

std::vector<Part> partition(const Job& job, const Array& destination, const Target& target) {
  return Partitioner(job, target).parts(destination);
}

}  // namespace heddle
