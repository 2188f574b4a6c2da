#include "generator/fuse/kernel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "generator/graph/graph.hpp"
#include "generator/graph/print.hpp"
#include "generator/graph/sites.hpp"
#include "generator/layout/division.hpp"

namespace heddle {

bool FusedKernel::has_transforms() const {
  return std::ranges::count(segments, Segment::Kind::transform, &Segment::kind) > 0;
}

bool FusedKernel::has_reductions() const {
  return std::ranges::count(segments, Segment::Kind::reduce, &Segment::kind) > 0;
}

bool FusedKernel::accumulates(size_t segment) const {
  const Segment& own = segments[segment];
  return own.kind == Segment::Kind::reduce &&
         std::ranges::any_of(steps[own.spine.back()].as<Step::Reduce>()->axes,
                             [&](int axis) { return looped.contains(own.axes[axis]); });
}

bool FusedKernel::is_result(PortId port) const {
  constexpr double kSmallShare = 1.0 / 8;
  return (port > kStore && ports[port].is_store && distinct_share(port) < kSmallShare * kSmallShare) ||
         (has_reductions() &&
          steps[edge_of(port)].elements() <= kSmallShare * steps[edge_of(kLoad)].elements());
}

size_t FusedKernel::segment_of(StepId step) const {
  return std::ranges::upper_bound(segments, step, {}, &Segment::end) - segments.begin();
}

std::vector<StepId> FusedKernel::recalled_by(size_t segment) const {
  std::vector<StepId> recalled;
  for (const Step& step : steps_of(segments[segment])) {
    if (step.as<Step::Recall>() && std::ranges::count(recalled, step.inputs.front()) == 0)
      recalled.push_back(step.inputs.front());
  }
  return recalled;
}

std::vector<StepId> FusedKernel::waiting_during(size_t segment) const {
  std::vector<StepId> waiting;
  for (const Step& step : Steps(steps).subspan(segments[segment].end)) {
    if (step.as<Step::Recall>() && step.inputs.front() < segments[segment].begin &&
        std::ranges::count(waiting, step.inputs.front()) == 0)
      waiting.push_back(step.inputs.front());
  }
  return waiting;
}

std::optional<size_t> FusedKernel::successor_of(size_t segment) const {
  for (size_t later = segment + 1; later < segments.size(); ++later) {
    if (segments[later].kind != Segment::Kind::pull &&
        segment_of(steps[segments[later].edge()].inputs.front()) == segment)
      return later;
  }
  return std::nullopt;
}

bool FusedKernel::ends_in_store(size_t segment) const {
  return std::ranges::any_of(ports,
                             [&](const Port& port) { return port.is_store && port.segment == segment; });
}

bool FusedKernel::is_straight() const {
  size_t latest = 0;
  for (size_t number = 1; number < segments.size(); ++number) {
    const Segment& segment = segments[number];
    const std::vector<StepId> recalled = recalled_by(number);
    if (segment.kind == Segment::Kind::pull || segment.kind == Segment::Kind::reduce ||
        recalled.size() != 1 || segment_of(recalled.front()) != latest)
      return false;
    if (segment.kind == Segment::Kind::push) {
      if (ends_in_store(number)) continue;
      if (std::ranges::any_of(segment.spine, [&](StepId step) { return steps[step].as<View>(); }))
        return false;
    }
    latest = number;
  }
  return true;
}

Size FusedKernel::extent_at(StepId step, int axis) const {
  const std::vector<int>& axes = segments[segment_of(step)].axes;
  const auto own = std::ranges::find(axes, axis);
  return own == axes.end() ? 1 : steps[step].shape[own - axes.begin()];
}

std::vector<int64_t> FusedKernel::tile_at(const Dimensions& dimensions, std::vector<int64_t> tile,
                                          StepId step) const {
  for (size_t d = 0; d < tile.size(); ++d) {
    if (dimensions[d].whole) tile[d] = extent_at(step, dimensions[d].parts.front().axis).constant();
    if (dimensions[d].looped && extent_at(step, dimensions[d].parts.front().axis) == 1) tile[d] = 1;
  }
  return tile;
}

bool FusedKernel::adds(PortId port) const {
  return ports[port].is_store && steps[ports[port].step].as<Step::Scatter>();
}

bool FusedKernel::is_indexed(PortId port) const {
  return std::ranges::any_of(ports[port].route.pulled,
                             [&](StepId id) { return steps[id].as<Step::Take>() != nullptr; });
}

bool FusedKernel::is_padded(PortId port) const {
  return std::ranges::any_of(ports[port].route.pulled, [&](StepId id) {
    const View* view = steps[id].as<View>();
    const auto* pad = view ? std::get_if<View::Pad>(&view->action) : nullptr;
    return pad && pad->mode == spec::PadMode::constant;
  });
}

std::set<StepId> FusedKernel::index_steps() const {
  std::set<StepId> all;
  for (const Step& step : steps) {
    for (const StepId index : indices_of(step)) {
      const auto is_recall = [&](StepId id) { return steps[id].as<Step::Recall>() != nullptr; };
      all.insert(index);
      if (!is_recall(index))
        std::ranges::copy(upstream(steps, index, is_recall), std::inserter(all, all.end()));
    }
  }
  return all;
}

double FusedKernel::distinct_share(PortId port) const {
  return std::min(steps[ports[port].step].elements() / steps[edge_of(port)].elements(), 1.0);
}

ptrdiff_t ports_in(std::span<const FusedKernel> kernels, const BufferArgument& buffer) {
  ptrdiff_t count = 0;
  for (const FusedKernel& kernel : kernels)
    count +=
        std::ranges::count_if(kernel.ports, [&](const Port& port) { return port.array.lies_in(buffer); });
  return count;
}

std::string to_string(const FusedKernel& kernel) {
  constexpr std::array kKinds{"pull", "push", "transform", "reduce"};
  const auto describe_port = [&](size_t port) {
    return fmt::format("port {}, {}", port, to_string(kernel.ports[port].array));
  };
  std::string text = "domain " + to_string(kernel.domain);
  if (!kernel.whole.empty()) text += fmt::format(", whole along {}", fmt::join(kernel.whole, " "));
  if (!kernel.looped.empty()) text += fmt::format(", looped along {}", fmt::join(kernel.looped, " "));
  text += kernel.swaps ? ", swapping in pairs\n" : "\n";
  for (const Segment& segment : kernel.segments) {
    for (StepId id = segment.begin; id < segment.end; ++id) {
      text +=
          fmt::format("{:10}{}\n", id == segment.begin ? kKinds.at(static_cast<size_t>(segment.kind)) : "",
                      describe_step(kernel.steps, id, describe_port));
      for (PortId port = 0; port < kernel.ports.size(); ++port) {
        if (kernel.ports[port].is_store && kernel.ports[port].step == id)
          text += fmt::format("{:10}{} <- %{}\n", "", describe_port(port), id);
      }
    }
  }
  return text;
}

}  // namespace heddle
