// Converts between the three kinds of coordinates that a tile's elements have: along the dimensions within
// the tile, in the kernel's domain, and in the array of some step.
#pragma once

#include "generator/builders/exchange.hpp"
#include "generator/fuse/routes.hpp"
#include "generator/tile/program.hpp"

namespace heddle {

class TileSites {
 public:
  /// In a kernel that swaps, each pair of elements belongs to the tile that holds the first of them. The
  /// `partners` form the tile's mirror image, which coalesces in the opposite distributions.
  TileSites(const TileProgram& program, bool partners)
      : program_(program),
        kernel_(program.kernel),
        tiling_(program.schedule.tiling),
        locate_(tiling_),
        locate_result_(TileLocator::after_loop(tiling_)),
        partners_(partners) {}

  /// For each slot of a port's own distribution.
  [[nodiscard]] std::vector<Site> of_port(PortId port) const;
  [[nodiscard]] bool is_skewed(PortId port) const {
    return port == kStore && program_.transforms && program_.transforms->skews_store;
  }

  [[nodiscard]] const Index& part() const { return locate_.part(); }
  [[nodiscard]] Site in_domain(const Site& in_tile) const;
  /// Whether a live slot lies inside the array along those dimensions, wherever it lies along the others.
  [[nodiscard]] Condition inside_along(const std::vector<int>& dimensions, const Site& in_tile) const {
    Condition inside = in_tile.live;
    for (const int d : dimensions) {
      if (!tiling_.dimensions[d].whole) inside = inside && locate_.inside(d, in_tile.at[d]);
    }
    return inside;
  }
  [[nodiscard]] Site at_edge_of(size_t segment, const Site& in_tile) const {
    return at_edge(kernel_, segment,
                   kernel_.segments[segment].follows_loop ? locate_result_(in_tile) : in_domain(in_tile));
  }
  /// From a site in the array of a step that is on the tile. Along the dimensions that are not whole, it lies
  /// where `origin` does.
  [[nodiscard]] Site in_tile(StepId step, const Site& site, Site origin) const;

  /// For an exchange of values with the extents that the tile has at the step `shaped_like`.
  [[nodiscard]] ExchangeSpace space_of(const tile::Exchange& exchange, StepId shaped_like) const;

 private:
  const TileProgram& program_;
  const FusedKernel& kernel_;
  const Tiling& tiling_;
  TileLocator locate_;
  TileLocator locate_result_;
  bool partners_;
};

}  // namespace heddle
