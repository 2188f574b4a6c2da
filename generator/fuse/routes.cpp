#include "generator/fuse/routes.hpp"

#include <utility>

#include "generator/graph/sites.hpp"
#include "generator/layout/division.hpp"

namespace heddle {

std::vector<Route> routes_of(const FusedKernel& kernel, const Segment& segment) {
  const auto forwards = [&](StepId id, Route route) {
    if (segment.kind != Segment::Kind::pull) route.pushed.push_back(id);
    return route;
  };
  const auto backwards = [](StepId id, Route route) {
    route.pulled.push_back(id);
    return route;
  };
  return walk_segment(kernel.steps, segment, Route(), forwards, backwards);
}

Site at_edge(const FusedKernel& kernel, size_t segment, const Site& in_domain) {
  const Segment& own = kernel.segments[segment];
  Site site{{}, in_domain.live};
  for (const int axis : own.axes)
    site.at.push_back(own.follows_loop && kernel.looped.contains(axis) ? 0 : in_domain.at[axis]);
  return site;
}

Trace trace(const FusedKernel& kernel, PortId port, const Coordinates& at) {
  const Port& through = kernel.ports[port];
  Site site = at_edge(kernel, through.segment, {at, {}});
  for (const StepId id : through.route.pushed) site = step_forward(kernel.steps[id], site);
  Index part;
  for (const StepId id : through.route.pulled) {
    const Step& step = kernel.steps[id];
    const Index chosen = step.as<Step::AsReal>() ? site.at.back() : Index();
    // Padding lies where the strides would put it, even if it is known to be padding.
    const Condition live = element_count(step.shape) == 0 ? site.live : std::exchange(site.live, {});
    site = step_back(kernel.steps, id, site);
    site.live = live && site.live;
    if (step.as<Step::AsComplex>()) site.at.back() = part;
    if (regroups(step) && !step.as<Step::Reduce>()) part = chosen;
  }
  const Array& array = through.array;
  const int bytes = array.plane_bytes();
  const Index offset = array.offset_of(site.at) * bytes + (array.planar ? Index() : part * (bytes / 2));
  return {site, recombine(offset)};
}

}  // namespace heddle
