// Reductions in bulk. Terms are asked for a batch at a time and tallied, so they are never stored.
#pragma once

#include <mutex>
#include <unordered_map>

#include "runtime/bulk/cells.hpp"
#include "runtime/reference/reduce.hpp"

namespace heddle::bulk {

using reference::Positions;

/// What is kept of the terms of one result.
struct Tally {
  struct Contender {
    reference::Real value;
    int64_t number;
  };

  reference::Complex sum;
  double size = 0;  ///< As for `reference::Total`.
  uint64_t integer_sum = 0;
  std::vector<Contender> contenders;  ///< The few best terms of a maximum or minimum, best first.
};

/// Any number of threads may use it at once.
class Reduction {
 public:
  /// Gives the elements of the argument. Several threads may call it at once.
  using Source = std::function<Cells(const Positions&)>;

  /// The op must outlive it.
  Reduction(const spec::Op& op, DType from, const SizeValues& sizes, Source source);

  [[nodiscard]] const reference::Terms& terms() const { return terms_; }
  [[nodiscard]] std::vector<Tally> tallies(const Positions& positions);
  [[nodiscard]] Cell result_of(const Tally& tally) const;

 private:
  /// Of distinct positions.
  [[nodiscard]] std::vector<Tally> compute(const Positions& positions) const;
  [[nodiscard]] std::vector<Tally> recall_or_compute(const Positions& positions);
  /// Of the terms from `first` up to `end`, for results with these origins.
  [[nodiscard]] std::vector<Tally> compute_part(std::span<const int64_t> origins, int64_t first,
                                                int64_t end) const;
  void add(Tally& tally, Cell term, int64_t number) const;
  void add(Tally& tally, const Tally& part) const;
  void add(Tally& tally, const Tally::Contender& contender) const;

  const spec::Reduce& reduce_;
  DType from_;
  DType to_;
  reference::Terms terms_;
  Source source_;
  std::mutex mutex_;
  std::unordered_map<int64_t, Tally> known_;
};

}  // namespace heddle::bulk
