// A kernel: a piece of the graph that is done one tile at a time, between its ports.
//
// Its steps lie in segments. Each segment is evaluated for the slots of one distribution, and leaves its
// result on the tile for later ones to recall. For `ifft(fft(input) * conj(fft(b)))`:
//
//     pull       %0 = b
//     transform  %1 = recall %0    %2 = fft %1
//     pull       %3 = input
//     transform  %4 = recall %3    %5 = fft %4
//     push       %6 = recall %5    %7 = recall %2    %8 = map %6 * conj(%7)
//     transform  %9 = recall %8    %10 = ifft %9
//     push       %11 = recall %10                    output <- %11
//
// Within a segment each step is asked for one list of elements, so a value that is read through two views
// stands there twice.
#pragma once

#include <optional>
#include <set>

#include "generator/graph/step.hpp"
#include "generator/layout/array.hpp"
#include "generator/layout/tiling.hpp"

namespace heddle {

struct Segment {
  enum class Kind {
    /// Starts from the elements that are wanted, walks back to find what they are made of, and computes
    /// forwards. Any step but an anchor, a fold or a scatter can be pulled.
    pull,
    /// Starts from the elements that are held, and finds where they go. Further inputs are pulled.
    push,
    /// Along different axes, with nothing between them, so that they may share passes.
    transform,
    /// One reduction. Along whole axes its result stays on the tile, and along others the team loops.
    reduce,
  };

  Kind kind;
  StepId begin = 0;
  StepId end = 0;
  /// Of a pull, the steps that are wanted, which have one shape. Of the others, the steps from a recall to
  /// the result.
  std::vector<StepId> spine = {};
  /// For each axis of its edge, that of the kernel's domain.
  std::vector<int> axes = {};
  /// The port whose order in memory suits it: the largest load of a pull that recalls nothing, and otherwise
  /// the first store that it leads to with no transform between.
  std::optional<PortId> port = {};
  /// It is made from a reduction along the looped axes, and so is worked out once, when the loop has ended.
  bool follows_loop = false;

  /// The step whose coordinates are the tile's.
  [[nodiscard]] StepId edge() const { return spine.front(); }
};

/// The steps that move an element between a segment's edge and another of its steps: it is pushed through
/// some, and then pulled back through others.
struct Route {
  std::vector<StepId> pushed;
  std::vector<StepId> pulled;
};

/// An array that a kernel loads or stores, seen through one route.
struct Port {
  Array array;
  bool is_store = false;
  size_t segment = 0;
  StepId step = 0;  ///< The source, or the step that is stored.
  Route route = {};
  bool races = false;  ///< In place, one thread may store where another loads through this port.
};

struct FusedKernel {
  std::vector<Step> steps;
  std::vector<Segment> segments;
  /// The leading load and the leading store come first, as `kLoad` and `kStore`.
  std::vector<Port> ports;
  /// So many of the first ports steer the schedule. The others are small, and read well in any.
  size_t steering = 0;

  /// The space that is cut into tiles. A whole axis has the extent that it has at the leading load.
  Shape domain;
  /// The axes that a tile holds from end to end. All segments agree on the extents of the others...
  std::set<int> whole;
  /// ...but for these, which are reduced: a team takes tiles along them in turn.
  std::set<int> looped;
  /// If it combines the parts of reductions, the number of the kernel that makes those.
  std::optional<size_t> finishes;

  Size is_launched = 1;  ///< 0 where a launch leaves it nothing to do or runs a twin of it, and otherwise 1.
  std::optional<size_t> twin_of;  ///< The number of the kernel that it stands in for: see tile/twins.hpp.
  SizeValues guesses;             ///< The typical values of the sizes that are small where it is launched.
  bool is_elastic = false;        ///< It is a twin for sizes that no one tile suits: see tile/elastic.hpp.
  std::optional<Size> parts;      ///< Of its reductions, if its schedule may not choose them.

  bool swaps = false;  ///< In place, with elements changing places in pairs.
  std::string cut;     ///< Why it does not share the kernel before it.

  [[nodiscard]] bool has_transforms() const;
  /// Of those that are not gathered.
  [[nodiscard]] bool has_reductions() const;
  /// Whether the segment is a reduction along the looped axes.
  [[nodiscard]] bool accumulates(size_t segment) const;
  /// Whether the port's traffic hardly counts, since it follows a long reduction or is a small further store.
  [[nodiscard]] bool is_result(PortId port) const;
  [[nodiscard]] Steps steps_of(const Segment& segment) const {
    return Steps(steps).subspan(segment.begin, segment.end - segment.begin);
  }
  [[nodiscard]] size_t segment_of(StepId step) const;
  [[nodiscard]] StepId edge_of(PortId port) const { return segments[ports[port].segment].edge(); }
  /// The steps of earlier segments that this one recalls, once each, and that of its spine first.
  [[nodiscard]] std::vector<StepId> recalled_by(size_t segment) const;
  /// The segment that the first of those steps lies in.
  [[nodiscard]] size_t predecessor_of(size_t segment) const {
    return segment_of(recalled_by(segment).front());
  }
  /// Those that are on the tile before the segment, and are still needed after it.
  [[nodiscard]] std::vector<StepId> waiting_during(size_t segment) const;
  /// The first segment whose spine starts from this one's result.
  [[nodiscard]] std::optional<size_t> successor_of(size_t segment) const;
  [[nodiscard]] bool ends_in_store(size_t segment) const;
  /// Whether it recalls nothing, and so is made of loads alone.
  [[nodiscard]] bool is_root(size_t segment) const { return recalled_by(segment).empty(); }
  /// Whether one value goes through the transforms in turn, and no element moves between them. A cluster
  /// needs that, since across blocks only an element's holder can say where it goes.
  [[nodiscard]] bool is_straight() const;

  /// The extent, along an axis of the domain, of a step that is on the tile.
  [[nodiscard]] Size extent_at(StepId step, int axis) const;
  /// A tile's extents there: a whole dimension is as long as its axis, and a looped one ends as 1.
  [[nodiscard]] std::vector<int64_t> tile_at(const Dimensions& dimensions, std::vector<int64_t> tile,
                                             StepId step) const;
  /// Whether it is a store that adds to memory, at places that indices give.
  [[nodiscard]] bool adds(PortId port) const;
  /// Whether it is a load from such places.
  [[nodiscard]] bool is_indexed(PortId port) const;
  /// Whether some of the elements at its edge may be a constant of padding.
  [[nodiscard]] bool is_padded(PortId port) const;
  /// Those that go into any indices.
  [[nodiscard]] std::set<StepId> index_steps() const;
  /// The share of the elements at a port's edge that are neither padding nor repeats.
  [[nodiscard]] double distinct_share(PortId port) const;
};

/// How many ports of the kernels load from the buffer or store to it.
ptrdiff_t ports_in(std::span<const FusedKernel> kernels, const BufferArgument& buffer);

/// A line for each segment, step and store.
std::string to_string(const FusedKernel& kernel);

}  // namespace heddle
