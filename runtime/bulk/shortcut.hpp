// The reference for large arrays: it takes the results of transforms and long reductions from the bulk
// values, and does the rest itself, at just the positions that are asked for.
//
// Bulk values have no radii, so the reference is asked for those of some **probes** in the op's argument. The
// radius of a slab follows the reference's rule for a line, from its peak and from random probes, and that of
// a sum likewise. The probes of a maximum are its best terms.
#pragma once

#include <set>

#include "runtime/bulk/values.hpp"

namespace heddle::bulk {

class Shortcut {
 public:
  /// The pipeline must outlive it.
  Shortcut(const spec::Pipeline& pipeline, reference::Inputs inputs);

  /// The elements of a value at these positions.
  [[nodiscard]] std::vector<reference::Estimate> expect(spec::ValueId value,
                                                        const Positions& positions) const;

  /// How many slabs these elements of a value read directly, or through one term of each reduction. It
  /// computes none of them.
  [[nodiscard]] int64_t slabs_read(spec::ValueId value, const Positions& positions) const;
  /// So far, in elements of slabs and terms of reductions.
  [[nodiscard]] int64_t work() const;

 private:
  using Estimates = std::vector<reference::Estimate>;

  void find_slabs(spec::ValueId value, const Positions& positions,
                  std::set<std::pair<spec::ValueId, int64_t>>& slabs) const;
  Estimates transformed(spec::ValueId transform, const Positions& positions);
  /// Finds the radii of these slabs.
  void probe_slabs(spec::ValueId transform, const Positions& slabs);
  Estimates reduced(spec::ValueId reduction, const Positions& positions);
  Estimates probe(spec::ValueId reduction, const Positions& sources);
  Estimates long_sums(spec::ValueId reduction, const Positions& positions, int64_t probes);
  Estimates long_extrema(spec::ValueId reduction, const Positions& positions);

  const spec::Pipeline& pipeline_;
  reference::Inputs inputs_;
  reference::Precision precision_;
  Values values_;
  std::map<std::pair<spec::ValueId, int64_t>, double> radii_;  ///< Of slabs.
  int64_t probed_terms_ = 0;
};

}  // namespace heddle::bulk
