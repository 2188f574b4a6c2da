#include "generator/lower/axes.hpp"

#include <algorithm>
#include <numeric>

namespace heddle {

Axes::Axes(Job& job) : job_(&job) {
  for (int axis = 0; axis < std::ssize(job.shape()); ++axis) digits_.push_back({axis});
}

Shape Axes::digit_extents(int axis) const {
  Shape extents;
  for (const int digit : digits_[axis]) extents.push_back(job_->shape()[digit]);
  return extents;
}

Shape Axes::shape() const {
  Shape extents;
  for (int axis = 0; axis < std::ssize(digits_); ++axis)
    extents.push_back(element_count(digit_extents(axis)));
  return extents;
}

std::vector<View> Axes::lens() const {
  std::vector<int> order;
  for (const std::vector<int>& digits : digits_) order.insert(order.end(), digits.begin(), digits.end());
  const View permutation = permuted(job_->shape(), order);
  std::vector<View> views;
  if (!std::ranges::is_sorted(order)) views.push_back(permutation);
  if (order.size() != digits_.size()) views.push_back({View::Reshape{}, permutation.to, shape()});
  return views;
}

void Axes::settle() {
  for (const View& view : lens()) job_->add_view(view.action, view.to);
  *this = Axes(*job_);
}

void Axes::transpose(const std::vector<int>& axes) {
  const std::vector<std::vector<int>> before = digits_;
  for (size_t axis = 0; axis < axes.size(); ++axis) digits_[axis] = before[axes[axis]];
}

void Axes::reverse_digits(int axis) { std::ranges::reverse(digits_[axis]); }

/// Digits come from splitting one axis, so they are adjacent and need only be put in order.
void Axes::gather(int axis) {
  std::vector<int>& digits = digits_[axis];
  std::vector<int> order(job_->shape().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::copy(digits, order.begin() + std::ranges::min(digits));
  job_->permute(order);
  std::ranges::sort(digits);
}

void Axes::note_digits(int axis, int count) {
  const int first = digits_[axis].front();
  const int growth = count - static_cast<int>(digits_[axis].size());
  for (std::vector<int>& digits : digits_) {
    for (int& digit : digits) digit += digit > first ? growth : 0;
  }
  digits_[axis].resize(count);
  std::iota(digits_[axis].begin(), digits_[axis].end(), first);
}

void Axes::regroup(int axis, const Shape& extents) {
  gather(axis);
  Shape shape = job_->shape();
  const auto first = shape.begin() + digits_[axis].front();
  shape.insert(shape.erase(first, first + std::ssize(digits_[axis])), extents.begin(), extents.end());
  job_->reshape(shape);
  note_digits(axis, static_cast<int>(extents.size()));
}

int Axes::merge(int axis) {
  regroup(axis, {element_count(digit_extents(axis))});
  return digits_[axis].front();
}

}  // namespace heddle
