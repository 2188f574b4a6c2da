// Follows the elements of one tile through a kernel's stages.
#pragma once

#include <functional>
#include <span>

#include "generator/builders/stage.hpp"
#include "generator/layout/distribution.hpp"
#include "generator/layout/tiling.hpp"
#include "runtime/reference/host_array.hpp"

namespace heddle::explain {

using reference::Extents;

inline constexpr int64_t kEmpty = -1;

/// A number, or `kEmpty`, for each slot of each thread.
struct SlotTable {
  int threads = 0;
  int slots = 0;
  std::vector<int64_t> cells;

  SlotTable() = default;
  SlotTable(int thread_count, size_t slot_count)
      : threads(thread_count), slots(static_cast<int>(slot_count)), cells(threads * slot_count, kEmpty) {}

  int64_t& at(int thread, int slot) { return cells[thread * slots + slot]; }
  [[nodiscard]] int64_t at(int thread, int slot) const { return cells[thread * slots + slot]; }
};

struct NamedShape {
  std::string name;
  Extents shape;
};

/// What the threads hold after a load or an exchange, or as they store.
struct StageMap {
  Stage::Kind kind = Stage::Kind::load;
  /// An element is known by the cell of the last load that it entered in. The results of a butterfly take
  /// over the numbers of its inputs.
  SlotTable elements;
  /// Where those lie in `array`, in C order: the kernel's destination at a store, and otherwise its source.
  SlotTable positions;
  NamedShape array;
  std::string formula;  ///< The same in terms of `thread` and `slot`; empty if there is no short one.
  /// The bytes of shared memory that an exchange writes, from the slots before it, and reads.
  std::array<SlotTable, 2> shared;
  std::array<std::string, 2> shared_formulas;
};

struct StageContext {
  Team team;
  SizeValues sizes;
  std::array<NamedShape, 2> arrays;  ///< By side.
  /// From the coordinates of a load or a store to those of its array.
  std::function<Site(Side, const Coordinates&)> locate;
  int shown_threads = team.threads * team.blocks;  ///< They must exchange among themselves only.
};

/// Of the first tile. Threads are numbered through the whole cluster.
std::vector<StageMap> map_stages(std::span<const Stage> stages, const StageContext& context);

}  // namespace heddle::explain
