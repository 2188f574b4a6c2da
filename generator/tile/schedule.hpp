// Schedules: plain data that says how a kernel does its work. The planner ranks them, and the builders obey.
#pragma once

#include <map>
#include <variant>

#include "generator/builders/twiddled_butterfly.hpp"
#include "generator/graph/step.hpp"
#include "generator/layout/distribution.hpp"
#include "generator/layout/shared_layout.hpp"
#include "generator/layout/tiling.hpp"

namespace heddle {

/// How the terms of a reduction lie.
struct Terms {
  std::vector<int> dimensions;  ///< That are reduced.
  /// They take this one unless they are made in a placement that suits the reduction.
  Distribution distribution;
};

/// What all kernels have.
struct TileSchedule {
  Tiling tiling;
  Team team;
  /// For each port that steers: the distribution whose accesses coalesce there. Its digits lie along the
  /// dimensions.
  std::vector<Distribution> distributions;
  /// Whether that is used, with an exchange between it and the work. Otherwise the port is accessed from
  /// wherever its elements are worked on.
  std::vector<bool> staged;
  std::map<size_t, Terms> terms;  ///< For each segment that reduces.
  /// For the leading ports.
  std::array<ir::CacheHint, 2> hints{ir::CacheHint::read_only, ir::CacheHint::normal};
  int64_t shared_bytes = 0;     ///< The most that an exchange may use.
  int min_resident_blocks = 0;  ///< See ir::Function.
  /// While blocks compute, too few loads are under way to keep memory busy. So a team asks L2 for what
  /// these ports will load, up to `prefetch_distance` tiles ahead.
  std::vector<PortId> prefetched;
  int prefetch_distance = 0;
  /// Where the leading load has short rows, so many tiles that lie side by side form a band. Each asks for a
  /// share of the band's rows, from end to end.
  int prefetch_band = 1;
};

struct PatchSchedule : TileSchedule {
  /// The digits by which the tile is laid out in shared memory; none if both sides use one distribution.
  std::vector<Digit> exchange_digits;
  bool by_shuffles = false;  ///< If every warp keeps its own elements.
};

/// Gives a distribution for any tile, in which no thread's slots begin in the middle of a row.
struct Spreading {
  std::vector<int64_t> patch;  ///< A thread holds so many neighbours along each dimension.
  /// At most so many threads lie along the first dimension that has several.
  int64_t row_threads = kMostThreads;
};

/// For a kernel whose only anchors are reductions.
struct ReductionSchedule : TileSchedule {
  Spreading spreading;
  std::optional<PortId> halo;  ///< This load goes by way of one: see halo.hpp.
};

/// How a tile's rows lie against the vectors that take them.
struct RowAlignment {
  bool starts_sectors = false;  ///< Whether every stored row does.
  bool stored_alike = false;    ///< Whether threads take the same positions of every stored row.
  bool drifts = false;  ///< Whether the strides fail to tell where in a vector each loaded row starts.
  int64_t ends = 0;     ///< The elements of a stored row that may lie outside its vectors.
};

/// Where a row schedule keeps the source's rows in shared memory.
struct RowLayout {
  /// Of the tile and its margin. Modulo the skew of the loads, its strides are those of the source.
  SharedLayout places;
  int64_t bytes = 0;
  double gather_wavefronts = 1;  ///< Of a warp that takes one element of each of its vectors.
};

/// A remap whose rows start anywhere: see row_kernel.hpp. The distributions' first digit is the position in a
/// row, along one more axis than the tile has, and their others tell the rows apart.
struct RowSchedule : TileSchedule {
  /// For each side, the dimensions that its rows run along, nearest first. All but the last are whole.
  std::array<std::vector<int>, 2> along;
  /// A row's slots start at an address that is a multiple of so many elements.
  std::array<int64_t, 2> skew{};
  int64_t room = 0;  ///< The elements that a loaded row takes in shared memory, wherever it starts.
  RowAlignment alignment;
  RowLayout layout;
  /// Whether a loaded vector's room is then left free after each line. That spreads a gather over the banks
  /// where it steps along the source's rows, which padding cannot reach.
  bool spaced = false;
};

/// A remap whose tile takes its shape from each launch's sizes: see elastic.hpp.
struct ElasticSchedule : TileSchedule {
  int64_t row_bytes = 0;  ///< The tile takes up to so many that lie together in the source, before it grows.
  // For each dimension:
  std::array<Shape, 2> strides;  ///< On each side, in elements.
  Shape joined;                  ///< 1 if the source's rows run along it, and otherwise 0.
  Shape pitches;                 ///< The distance between neighbours in shared memory.
  Shape turn;                    ///< The extent of the box that the team stores in one turn.
};

/// A digit of the tile during a cascade of transforms: one radix of a transform, or a whole dimension that
/// only looks on. A radix has one weight in time and another in frequency, so no pass ever reorders anything.
struct Factor {
  static constexpr int kNoPass = -1;

  int dimension;
  int64_t radix;
  int64_t input_weight = 1;
  int64_t output_weight = 1;
  int pass = kNoPass;
  StepId step = 0;      ///< Of the transform.
  bool halved = false;  ///< A real transform keeps only radix / 2 + 1 of its values on the complex side.
};

/// The transforms of one segment, done in passes that may each serve several.
struct Cascade {
  /// Rader's algorithm makes two cascades of one step.
  enum class Role { plain, rader_forward, rader_inverse };

  StepId input = 0;   ///< The transforms are the steps after this one...
  StepId result = 0;  ///< ...up to this.
  Role role = Role::plain;
  std::vector<Factor> factors;
  /// How the tile lies for each pass. The digits' axes are positions in `factors`; a pass's own come first.
  std::vector<Distribution> passes;
};

struct TransformSchedule : TileSchedule {
  std::vector<Cascade> cascades;
  /// For a staged store of a tile that is contiguous but starts anywhere: warps start on a sector instead.
  bool skews_store = false;
  TwiddleSource twiddles = TwiddleSource::table;
};

using Schedule =
    std::variant<PatchSchedule, RowSchedule, ElasticSchedule, TransformSchedule, ReductionSchedule>;

inline const TileSchedule& tiles_of(const Schedule& schedule) {
  return std::visit([](const TileSchedule& common) -> const TileSchedule& { return common; }, schedule);
}

inline TileSchedule& tiles_of(Schedule& schedule) {
  return std::visit([](TileSchedule& common) -> TileSchedule& { return common; }, schedule);
}

}  // namespace heddle
