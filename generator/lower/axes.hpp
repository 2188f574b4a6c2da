// Reorderings that are put off.
//
// A long transform leaves its axis as digits in reverse order, and a transpose between two transforms need
// not move anything. So each of the spec's axes is tracked as a list of the job's axes, and they are put in
// order only when a step needs that. An inverse transform often undoes the disorder first.
#pragma once

#include "generator/lower/job.hpp"

namespace heddle {

class Axes {
 public:
  /// Starts with the job's own axes.
  explicit Axes(Job& job);

  [[nodiscard]] Job& job() const { return *job_; }
  /// The job's axes that make up an axis, most significant first.
  [[nodiscard]] const std::vector<int>& digits(int axis) const { return digits_[axis]; }
  [[nodiscard]] Shape digit_extents(int axis) const;
  /// As the spec sees it.
  [[nodiscard]] Shape shape() const;
  /// The views that would put the job's array in the spec's order.
  [[nodiscard]] std::vector<View> lens() const;

  void transpose(const std::vector<int>& axes);
  void reverse_digits(int axis);
  /// Gives the axis digits of these extents.
  void regroup(int axis, const Shape& extents);
  /// Makes the axis one of the job's, and returns which.
  int merge(int axis);
  /// Takes note of a step that replaced the axis's digits, which were adjacent and in order, by `count`
  /// others.
  void note_digits(int axis, int count);
  /// Puts everything in order.
  void settle();

 private:
  void gather(int axis);

  Job* job_;
  std::vector<std::vector<int>> digits_;
};

}  // namespace heddle
