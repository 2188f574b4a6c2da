// Follows elements through a kernel's segments. The proofs of what a kernel touches and the code that it gets
// both come from the one walk here, so they agree.
#pragma once

#include "generator/fuse/kernel.hpp"

namespace heddle {

/// Gives each of a segment's steps a place: forwards from the edge along the spine, and backwards from there.
/// `forwards` and `backwards` take a step that moves elements and the place on one side of it, and give that
/// on the other.
template <class Place, class Forwards, class Backwards>
std::vector<Place> walk_segment(Steps steps, const Segment& segment, Place ahead, const Forwards& forwards,
                                const Backwards& backwards) {
  std::vector<Place> places(segment.end - segment.begin);
  std::vector<bool> is_placed(places.size());
  for (const StepId id : segment.spine) {
    if (id != segment.edge() && !is_pointwise(steps[id])) ahead = forwards(id, ahead);
    places[id - segment.begin] = ahead;
    is_placed[id - segment.begin] = true;
  }
  for (StepId id = segment.end; id-- > segment.begin;) {
    const Step& step = steps[id];
    for (const StepId input : step.inputs) {
      if (input < segment.begin || is_placed[input - segment.begin]) continue;
      // A scatter's indices lie as its first input does, and a take's as its result.
      const Place& like = places[(step.as<Step::Scatter>() ? step.inputs.front() : id) - segment.begin];
      const bool moves = !is_pointwise(step) && input == step.inputs.front();
      places[input - segment.begin] = moves ? backwards(id, like) : like;
      is_placed[input - segment.begin] = true;
    }
  }
  return places;
}

/// For each of the segment's steps.
std::vector<Route> routes_of(const FusedKernel& kernel, const Segment& segment);

/// From coordinates in the domain to those of the segment's edge.
Site at_edge(const FusedKernel& kernel, size_t segment, const Site& in_domain);

/// Follows an element of the domain to a port's array, and builds no code.
struct Trace {
  Site site;
  Index byte_offset;
};
Trace trace(const FusedKernel& kernel, PortId port, const Coordinates& at);

}  // namespace heddle
