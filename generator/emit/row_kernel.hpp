// Builds a remap whose rows start anywhere, so that no two of them agree on where their vectors lie.
//
// On each side the tile is a set of rows that are contiguous in memory. Threads take aligned vectors of a row
// by their addresses, whichever elements those hold. A source row is copied to shared memory with a little of
// its neighbours at both ends, and is misaligned there just as it was, so strides alone still find any
// element. Each vector of a destination row is then gathered from there.
//
// Short destination rows would all end within sectors, so the planner joins them into an uneven dimension,
// along which the source has no stride. Each source row is then found, and its misalignment worked out, on
// its own.
//
// Stores may not spill over. Either the tile loads a margin too, and takes over the end of the tile before
// it, so that its rows start on a sector; or the few elements at each end of a row are stored one by one.
#pragma once

#include "generator/builders/element.hpp"
#include "generator/emit/tile_rows.hpp"

namespace heddle {

class RowBuilder {
 public:
  RowBuilder(KernelBuilder& builder, const FusedKernel& kernel, const RowSchedule& schedule);
  RowBuilder(const RowBuilder&) = delete;  // Its rows point to its locator.
  RowBuilder& operator=(const RowBuilder&) = delete;

  void load();
  void gather();

 private:
  void store(size_t first, std::vector<Element> values);
  [[nodiscard]] size_t axes() const { return schedule_.tiling.tile.size() + 1; }
  [[nodiscard]] Index in_shared(const Coordinates& at) const;
  [[nodiscard]] Index spaced(const Index& place) const;
  std::vector<Element> load_vectors(const std::vector<Site>& vectors);
  [[nodiscard]] std::pair<Index, Index> owned(const Row& row) const;
  void list_vectors();
  void list_ends();

  KernelBuilder& builder_;
  const FusedKernel& kernel_;
  const Array& source_;
  const RowSchedule& schedule_;
  TileLocator locate_;
  TileRows loaded_;
  TileRows stored_;
  std::vector<Item> held_;  ///< By their places in shared memory.
  // For each slot of the store, where its element lies.
  std::vector<Site> in_array_;
  std::vector<Site> in_shared_;
  std::vector<Site> in_memory_;
};

}  // namespace heddle
