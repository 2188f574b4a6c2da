// Builds a reduction on the tile: first within each thread, and then among the threads. The order depends on
// the schedule alone, so every launch gives the same bits.
#pragma once

#include "generator/builders/exchange.hpp"
#include "generator/builders/reducer.hpp"
#include "generator/tile/crossing.hpp"

namespace heddle {

/// An item of the tile, in the reduction's type.
struct Term {
  Site site;  ///< In the tile.
  Element value;
  Condition counts;  ///< Whether it is live, lies inside the array, and is no copy of another.
};

class ReductionBuilder {
 public:
  ReductionBuilder(KernelBuilder& kernel, const Step& step, std::span<const int> dimensions)
      : kernel_(kernel), reducer_(step), dtype_(step.dtype), dimensions_(dimensions) {}

  /// A thread's part of each result that it has terms of. That is alive wherever it lies, since a term that
  /// does not count is the identity. `totals` is empty, or has at least an element to add to each. Results
  /// take turns with `at_once` terms each.
  std::vector<Item> accumulate(const std::vector<Term>& terms, std::span<const Element> totals,
                               size_t at_once);
  /// The results, from those parts. Of the threads that then hold each, one is `unique`.
  std::vector<Item> combine(std::vector<Item> parts, const Crossing& crossing, Exchanger& exchanger);

 private:
  [[nodiscard]] Site result_of(Site term) const;
  [[nodiscard]] std::vector<std::vector<const Term*>> sort_by_result(const std::vector<Term>& terms) const;
  /// `total` may be empty.
  Element add_up(std::span<const Term* const> terms, const Element& total);
  void cross(std::span<Item> parts, ThreadDigit digit, int takers, Exchanger& exchanger);
  void check_each_has_one_writer(const std::vector<Item>& results) const;

  KernelBuilder& kernel_;
  Reducer reducer_;
  DType dtype_;
  std::span<const int> dimensions_;
};

}  // namespace heddle
