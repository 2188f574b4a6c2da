#include "generator/lower/axes.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace heddle {

std::vector<Shape> split_into(const Shape& coarse, const Shape& finer) {
  std::vector<Shape> pieces(coarse.size());
  auto next = finer.begin();
  for (size_t axis = 0; axis < coarse.size(); ++axis) {
    Shape& own = pieces[axis];
    while (next != finer.end() &&
           (own.empty() || element_count(own) != coarse[axis] || axis + 1 == coarse.size()))
      own.push_back(*next++);
    if (own.empty() || element_count(own) != coarse[axis]) return {};
  }
  return pieces;
}

Axes::Axes(Chain chain) : chain_(chain) {
  for (int axis = 0; axis < std::ssize(chain.step().shape); ++axis) digits_.push_back({axis});
}

Shape Axes::digit_extents(int axis) const {
  Shape extents;
  for (const int digit : digits_[axis]) extents.push_back(chain_.step().shape[digit]);
  return extents;
}

SpecAxis Axes::spec_axis(int axis) const {
  const Shape extents = digit_extents(axis);
  const std::vector<Size> strides = dense_strides(extents);
  SpecAxis along{std::vector<Size>(chain_.step().shape.size()), element_count(extents)};
  for (size_t digit = 0; digit < strides.size(); ++digit)
    along.weights[digits_[axis][digit]] = strides[digit];
  return along;
}

Shape Axes::shape() const {
  Shape extents;
  for (int axis = 0; axis < std::ssize(digits_); ++axis)
    extents.push_back(element_count(digit_extents(axis)));
  return extents;
}

std::vector<int> Axes::order() const {
  std::vector<int> all;
  for (const std::vector<int>& digits : digits_) all.insert(all.end(), digits.begin(), digits.end());
  return all;
}

void Axes::settle() {
  const Shape settled = shape();
  chain_.permute(order());
  chain_.reshape(settled);
  *this = Axes(chain_);
}

void Axes::reshape(const Shape& shape) {
  settle();
  chain_.reshape(shape);
  *this = Axes(chain_);
}

bool Axes::split_at_digits(const Shape& finer) {
  const std::vector<Shape> pieces = split_into(shape(), finer);
  bool has_digits = false;
  for (int axis = 0; axis < std::ssize(pieces); ++axis)
    has_digits = has_digits || (pieces[axis].size() > 1 && pieces[axis] == digit_extents(axis));
  if (!has_digits) return false;
  for (int axis = 0; axis < std::ssize(pieces); ++axis) {
    if (pieces[axis].size() > 1 && pieces[axis] != digit_extents(axis)) regroup(axis, pieces[axis]);
  }
  const std::vector<std::vector<int>> coarse = std::exchange(digits_, {});
  for (size_t axis = 0; axis < coarse.size(); ++axis) {
    if (pieces[axis].size() == 1) digits_.push_back(coarse[axis]);
    for (const int digit : pieces[axis].size() == 1 ? std::vector<int>() : coarse[axis])
      digits_.push_back({digit});
  }
  return true;
}

void Axes::undo_merge() {
  const auto* view = chain_.step().as<View>();
  if (!view || !std::holds_alternative<View::Reshape>(view->action)) return;
  std::vector<std::vector<int>> merged;
  for (int next = 0; const Shape& pieces : split_into(view->to, view->from)) {
    std::vector<int>& axes = merged.emplace_back(pieces.size());
    for (int& axis : axes) axis = next++;
  }
  if (merged.empty()) return;
  for (std::vector<int>& digits : digits_) {
    std::vector<int> finer;
    for (const int digit : digits) finer.insert(finer.end(), merged[digit].begin(), merged[digit].end());
    digits = std::move(finer);
  }
  chain_ = chain_.from(chain_.step().inputs.front());
}

void Axes::transpose(const std::vector<int>& axes) {
  const std::vector<std::vector<int>> before = digits_;
  for (size_t axis = 0; axis < axes.size(); ++axis) digits_[axis] = before[axes[axis]];
}

void Axes::reverse_digits(int axis) { std::ranges::reverse(digits_[axis]); }

/// Digits come from splitting one axis, so they are adjacent and need only be put in order.
void Axes::order_digits(int axis) {
  std::vector<int>& digits = digits_[axis];
  std::vector<int> moved(chain_.step().shape.size());
  std::iota(moved.begin(), moved.end(), 0);
  std::ranges::copy(digits, moved.begin() + std::ranges::min(digits));
  chain_.permute(moved);
  std::ranges::sort(digits);
}

/// The chain's axes from `first` on have moved by `change`.
void Axes::renumber(int first, int change) {
  for (std::vector<int>& digits : digits_) {
    for (int& digit : digits) digit += digit >= first ? change : 0;
  }
}

void Axes::note_digits(int axis, int count) {
  const int first = digits_[axis].front();
  renumber(first + 1, count - static_cast<int>(digits_[axis].size()));
  digits_[axis].resize(count);
  std::iota(digits_[axis].begin(), digits_[axis].end(), first);
}

void Axes::regroup(int axis, const Shape& extents) {
  order_digits(axis);
  Shape shape = chain_.shape();
  const auto first = shape.begin() + digits_[axis].front();
  shape.insert(shape.erase(first, first + std::ssize(digits_[axis])), extents.begin(), extents.end());
  chain_.reshape(shape);
  note_digits(axis, static_cast<int>(extents.size()));
}

int Axes::merge(int axis) {
  regroup(axis, {element_count(digit_extents(axis))});
  return digits_[axis].front();
}

void Axes::insert(int axis) {
  Shape shape = chain_.shape();
  const int position =
      axis < std::ssize(digits_) ? std::ranges::min(digits_[axis]) : static_cast<int>(shape.size());
  shape.insert(shape.begin() + position, 1);
  chain_.reshape(shape);
  renumber(position, 1);
  digits_.insert(digits_.begin() + axis, {position});
}

void Axes::erase(int axis) {
  const int position = merge(axis);
  Shape shape = chain_.shape();
  shape.erase(shape.begin() + position);
  chain_.reshape(shape);
  digits_.erase(digits_.begin() + axis);
  renumber(position, -1);
}

void Axes::widen(size_t rank) {
  const auto added = static_cast<int>(rank - digits_.size());
  Shape shape = chain_.shape();
  shape.insert(shape.begin(), added, 1);
  chain_.broadcast(shape);
  renumber(0, added);
  for (int axis = added; axis-- > 0;) digits_.insert(digits_.begin(), {axis});
}

void Axes::arrange_like(const Axes& model) {
  const Shape extents = shape();
  Shape wanted;
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    Shape digits = model.digit_extents(axis);
    if (element_count(digits) != extents[axis]) std::ranges::fill(digits, extents[axis]);
    wanted.insert(wanted.end(), digits.begin(), digits.end());
  }
  std::vector<int> own = order();
  if (wanted != permuted(chain_.shape(), own).to) {
    chain_.permute(own);
    chain_.reshape(wanted);
    own.resize(wanted.size());
    std::iota(own.begin(), own.end(), 0);
  }
  const std::vector<int> places = model.order();
  std::vector<int> moved(own.size());
  for (size_t digit = 0; digit < own.size(); ++digit) moved[places[digit]] = own[digit];
  chain_.permute(moved);
  digits_ = model.digits_;
}

}  // namespace heddle
