// Schedules: plain data that says how a kernel does its work. The planner ranks them, and the builders obey.
#pragma once

#include <variant>

#include "generator/builders/twiddle.hpp"
#include "generator/layout/distribution.hpp"
#include "generator/layout/shared_layout.hpp"
#include "generator/layout/tiling.hpp"

namespace heddle {

/// What all kernels have.
struct TileSchedule {
  Tiling tiling;
  Team team;
  /// For each side: the distribution whose accesses coalesce there. Its digits lie along the dimensions.
  std::array<Distribution, 2> distributions;
  std::array<ir::CacheHint, 2> hints{ir::CacheHint::read_only, ir::CacheHint::normal};
  int64_t shared_bytes = 0;     ///< The most that an exchange may use.
  int min_resident_blocks = 0;  ///< See ir::Function.

  [[nodiscard]] std::vector<Site> sites(Side side) const {
    return distributions[side].sites(team, tiling.tile.size());
  }
};

struct RemapSchedule : TileSchedule {
  /// The digits by which the tile is laid out in shared memory; none if both sides use one distribution.
  std::vector<Digit> exchange_digits;
  bool by_shuffles = false;  ///< If every warp keeps its own elements.
};

/// A remap whose rows start anywhere: see row_kernel.hpp. The distributions' first digit is the position in a
/// row, along one more axis than the tile has, and their others tell the rows apart.
struct RowSchedule : TileSchedule {
  /// For each side, the dimensions that its rows run along, nearest first. All but the last are whole.
  std::array<std::vector<int>, 2> along;
  /// A row's slots start at an address that is a multiple of so many elements.
  std::array<int64_t, 2> skew{};
  int64_t room = 0;  ///< The elements that a loaded row takes in shared memory, wherever it starts.
  /// Of the tile and its margin. Modulo the skew of the loads, its strides are those of the source.
  SharedLayout layout;
  /// Whether a loaded vector's room is then left free after each line. That spreads a gather over the banks
  /// where it steps along the source's rows, which padding cannot reach.
  bool spaced = false;
};

/// A digit of the tile during a run of transforms: one radix of a transform, or a whole dimension that only
/// looks on. A radix has one weight in time and another in frequency, so no pass ever reorders anything.
struct Factor {
  static constexpr int kNoPass = -1;

  int dimension;
  int64_t radix;
  int64_t input_weight = 1;
  int64_t output_weight = 1;
  int pass = kNoPass;
  size_t step = 0;      ///< Of the transform.
  bool halved = false;  ///< A real transform keeps only radix / 2 + 1 of its values on the complex side.
};

/// Transforms of different axes with nothing between them, done in passes that may each serve several.
struct Run {
  /// Rader's algorithm makes two runs of one step.
  enum class Role { plain, rader_forward, rader_inverse };

  size_t first_step = 0;
  size_t end_step = 0;
  Role role = Role::plain;
  std::vector<Factor> factors;
  /// How the tile lies for each pass. The digits' axes are positions in `factors`; a pass's own come first.
  std::vector<Distribution> passes;
};

struct TransformSchedule : TileSchedule {
  std::vector<Run> runs;
  /// Whether a side goes through its own distribution and an exchange, or straight to the nearest pass.
  std::array<bool, 2> staged{};
  /// For a staged store of a tile that is contiguous but starts anywhere: warps start on a sector instead.
  bool skews_store = false;
  TwiddleSource twiddles = TwiddleSource::table;
  /// While blocks compute, too few loads are under way to keep memory busy. So a team asks L2 for the tile
  /// this many ahead.
  int prefetch_distance = 0;
};

using Schedule = std::variant<RemapSchedule, RowSchedule, TransformSchedule>;

inline const TileSchedule& tiles_of(const Schedule& schedule) {
  return std::visit([](const TileSchedule& common) -> const TileSchedule& { return common; }, schedule);
}

inline TileSchedule& tiles_of(Schedule& schedule) {
  return std::visit([](TileSchedule& common) -> TileSchedule& { return common; }, schedule);
}

}  // namespace heddle
