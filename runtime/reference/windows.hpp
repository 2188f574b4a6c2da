// `take`, `frame` at starts and `overlap_add`: which elements of its argument each result is made of.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "generator/spec/spec.hpp"
#include "runtime/reference/host_array.hpp"

namespace heddle::reference {

/// Gives elements of an op's second argument. One is empty if rounding leaves it in doubt.
using Indices = std::function<std::vector<std::optional<int64_t>>(const Positions&)>;

/// For `take` or a `frame` at starts, as `view_sources`. It gives `kNoSource` for an index in doubt.
Positions taken_sources(const spec::Op& op, const Extents& before, const Extents& after,
                        const Positions& positions, const Indices& indices);

class Overlaps {
 public:
  Overlaps(const spec::OverlapAdd& sum, Extents before, Extents after, const Indices& starts);

  /// Whether no start is in doubt.
  [[nodiscard]] bool is_certain() const { return is_certain_; }
  /// Their positions in the argument.
  [[nodiscard]] Positions terms_of(int64_t position) const;

 private:
  /// Adds the elements of a window that fall on `target`, trying each place along its axes from `k` on.
  void add_terms(const Extents& target, Extents& at, int k, Positions& terms) const;

  spec::OverlapAdd sum_;
  Extents before_;
  Extents after_;
  std::vector<int64_t> starts_;                     ///< Wrapped.
  std::multimap<int64_t, int64_t> by_first_start_;  ///< The windows.
  bool is_certain_ = true;
};

}  // namespace heddle::reference
