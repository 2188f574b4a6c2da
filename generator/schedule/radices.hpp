// Groups a kernel's transforms into cascades, and factors their lengths into passes.
#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/cost/radix_model.hpp"
#include "generator/target.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// A cascade before its radices are chosen.
struct CascadeOutline {
  struct Line {
    int dimension;
    int64_t length;
    StepId step;
  };

  StepId input;
  StepId result;
  Cascade::Role role;
  Step::Transform::Kind kind;
  std::vector<Line> lines;
  std::optional<size_t> feeder = {};  ///< The latest cascade whose result it is made from.
  bool feeds = false;                 ///< Whether another is made from its result.
  bool is_mirror = false;             ///< Whether it `mirrors` its feeder.

  /// Whether it can take the other's radices in reverse, and start on the registers where that one ends.
  [[nodiscard]] bool mirrors(const CascadeOutline& other) const;
};

std::vector<CascadeOutline> outline_cascades(const Geometry& geometry);

/// For each pass, a radix for each line.
using Radices = std::vector<Extents>;

/// The most promising with the fewest passes of at most `most_points` complex values, or of one prime.
std::vector<Candidate<Radices>> factorise(const Geometry& geometry, const CascadeOutline& outline,
                                          int64_t most_points, size_t count, const Target& target);

/// Gives the features by which `factorise` ranked the radices that these cascades have.
RadixFeatures radix_features(const Geometry& geometry, const std::vector<CascadeOutline>& outlines,
                             const std::vector<Cascade>& cascades);

/// The same passes, for a cascade that mirrors theirs.
Radices mirror_radices(const Radices& radices, const CascadeOutline& from, const CascadeOutline& to);

}  // namespace heddle
