// The reference for large arrays: it takes the results of transforms from the bulk values, and does the rest
// itself, at just the positions that are asked for.
//
// Bulk values have no radii. That of a slab follows the reference's rule for a line, from its peak and from
// the radii that the reference gives to a random sample of the transform's argument.
#pragma once

#include "runtime/bulk/values.hpp"

namespace heddle::bulk {

class Shortcut {
 public:
  /// The pipeline must outlive it.
  Shortcut(const spec::Pipeline& pipeline, reference::Inputs inputs);

  /// As `reference::expect_outputs`.
  [[nodiscard]] std::vector<reference::Expected> expect_outputs(std::vector<Positions> positions);

  /// How many slabs these elements of a value read directly. It computes none of them.
  [[nodiscard]] int64_t slabs_read(spec::ValueId value, const Positions& positions) const;
  /// The elements of all slabs that have been computed.
  [[nodiscard]] int64_t work() const { return values_.work(); }

 private:
  std::vector<reference::Estimate> estimates_of(spec::ValueId transform, const Positions& positions);
  double radius_of(spec::ValueId transform, int64_t slab);

  const spec::Pipeline& pipeline_;
  reference::Inputs inputs_;
  Values values_;
  std::map<std::pair<spec::ValueId, int64_t>, double> radii_;
};

}  // namespace heddle::bulk
