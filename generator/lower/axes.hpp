// Reorderings that are put off.
//
// A long transform leaves its axis as digits in reverse order, and a transpose between two transforms need
// not move anything. So each of the spec's axes is tracked as a list of a chain's axes, and they are put in
// order only when a step needs that. An inverse transform often undoes the disorder first.
#pragma once

#include "generator/lower/chain.hpp"

namespace heddle {

/// For each axis of `coarse`, those of `finer` that it falls into. Empty unless a reshape would only split.
std::vector<Shape> split_into(const Shape& coarse, const Shape& finer);

class Axes {
 public:
  /// Starts with the chain's own axes.
  explicit Axes(Chain chain);

  [[nodiscard]] Chain& chain() { return chain_; }
  [[nodiscard]] const Chain& chain() const { return chain_; }
  /// The chain's axes that make up an axis, most significant first.
  [[nodiscard]] const std::vector<int>& digits(int axis) const { return digits_[axis]; }
  [[nodiscard]] Shape digit_extents(int axis) const;
  [[nodiscard]] SpecAxis spec_axis(int axis) const;
  /// As the spec sees it.
  [[nodiscard]] Shape shape() const;

  void transpose(const std::vector<int>& axes);
  void reverse_digits(int axis);
  /// Gives the axis digits of these extents.
  void regroup(int axis, const Shape& extents);
  /// Makes the axis one of the chain's, and returns which.
  int merge(int axis);
  /// Takes note of a step that replaced the axis's digits, which were adjacent and in order, by `count`
  /// others.
  void note_digits(int axis, int count);
  /// Puts everything in order.
  void settle();
  void reshape(const Shape& shape);
  /// Reshapes without putting anything in order, and returns true, if that splits an axis into its digits and
  /// merges none.
  bool split_at_digits(const Shape& finer);
  /// If the chain's last step only merged axes, takes it back, and keeps those as digits.
  void undo_merge();

  // These add or remove axes of extent 1.
  void insert(int axis);
  void erase(int axis);
  /// As broadcasting does, in front.
  void widen(size_t rank);

  /// Puts off the same reorderings as `model`, which has the same rank. Where their extents differ, this has
  /// an extent of 1 or the model has one digit.
  void arrange_like(const Axes& model);

 private:
  /// The chain's axes, in the spec's order.
  [[nodiscard]] std::vector<int> order() const;
  void order_digits(int axis);
  void renumber(int first, int change);

  Chain chain_;
  std::vector<std::vector<int>> digits_;
};

}  // namespace heddle
