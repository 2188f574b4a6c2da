// Groups a kernel's transforms into runs, and factors their lengths into passes.
#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/cost/radix_model.hpp"
#include "generator/tile/geometry.hpp"

namespace heddle {

/// A run before its radices are chosen.
struct RunOutline {
  struct Line {
    int dimension;
    int64_t length;
    StepId step;
  };

  StepId input;
  StepId result;
  Run::Role role;
  Step::Transform::Kind kind;
  std::vector<Line> lines;
  std::optional<size_t> feeder = {};  ///< The latest run whose result it is made from.
  bool feeds = false;                 ///< Whether another is made from its result.

  /// Whether it can take the other's radices in reverse, and start on the registers where that one ends.
  [[nodiscard]] bool mirrors(const RunOutline& other) const;
};

std::vector<RunOutline> outline_runs(const Geometry& geometry);

/// For each pass, a radix for each line.
using Radices = std::vector<Extents>;

/// The most promising with the fewest passes of at most `most_points` complex values, or of one prime.
std::vector<Candidate<Radices>> factorise(const Geometry& geometry, const RunOutline& outline,
                                          int64_t most_points, size_t count, const Target& target);

/// Gives the features by which `factorise` ranked the radices that these runs have.
RadixFeatures radix_features(const Geometry& geometry, const std::vector<RunOutline>& outlines,
                             const std::vector<Run>& runs);

/// The same passes, for a run that mirrors theirs.
Radices mirror_radices(const Radices& radices, const RunOutline& from, const RunOutline& to);

}  // namespace heddle
