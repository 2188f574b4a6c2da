// Guards: conjunctions of inequalities between indices, in a form in which equal guards compare equal.
#pragma once

#include "generator/layout/index.hpp"

namespace heddle {

class Condition {
 public:
  /// value < bound
  struct Clause {
    Index value;  ///< With no constant.
    int64_t bound;
    friend bool operator==(const Clause&, const Clause&) = default;
  };

  /// Always true.
  Condition() = default;
  static Condition never();
  /// Decided at once where the ranges allow, and otherwise reduced: with k in [0, 4), 4 * t + k < 128 is t
  /// < 32.
  static Condition less(const Index& a, const Index& b);
  /// 0 <= value < end
  static Condition within(const Index& value, const Index& end);

  [[nodiscard]] bool is_always() const { return !never_ && clauses_.empty(); }
  [[nodiscard]] bool is_never() const { return never_; }
  [[nodiscard]] const std::vector<Clause>& clauses() const { return clauses_; }
  /// Only the clauses that are the same in every block of every launch.
  [[nodiscard]] Condition per_thread() const;
  /// Whether that is plain from the clauses.
  [[nodiscard]] bool implies(const Condition& other) const { return (*this && other) == *this; }

  friend Condition operator&&(Condition a, const Condition& b);
  friend bool operator==(const Condition&, const Condition&) = default;

 private:
  std::vector<Clause> clauses_;  ///< Sorted by hash, one for each value.
  bool never_ = false;
};

/// An element of an array, and when it is meant at all. Where `live` is false, the coordinates are arbitrary,
/// and a slot that stands for the site is dead: it holds nothing, not even 0.
struct Site {
  Coordinates at;
  Condition live;
};

}  // namespace heddle
