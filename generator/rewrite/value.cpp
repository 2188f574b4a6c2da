#include "generator/rewrite/value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "generator/spec/limits.hpp"
#include "generator/spec/prover.hpp"

namespace heddle::rewrite {

Value& Value::apply(Json op, Shape shape, std::set<std::string> reads) {
  name_ = draft_->add(name_, std::move(op), std::move(reads));
  shape_ = std::move(shape);
  nonzero_extents_.clear();
  return *this;
}

Value& Value::apply_along(const std::vector<int>& axes, Json op, Shape shape) {
  std::map<int, Size> others = nonzero_extents_;
  for (const int axis : axes) others.erase(axis);
  apply(std::move(op), std::move(shape)).nonzero_extents_ = std::move(others);
  return *this;
}

Shape Value::shape_with(int axis, const Size& extent) const {
  Shape shape = shape_;
  shape[axis] = extent;
  return shape;
}

Value& Value::becomes(spec::NumberKind number_kind) {
  number_kind_ = number_kind;
  return *this;
}

Value& Value::map(const Formula& formula) {
  if (formula.text == "x") return *this;
  return apply({{"op", "map"}, {"expr", formula.text}}, shape_, formula.reads).becomes(formula.number_kind);
}

Value& Value::stack(const std::vector<Formula>& formulas, int axis) {
  std::vector<std::string> texts;
  std::set<std::string> reads;
  for (const Formula& formula : formulas) {
    texts.push_back(formula.text);
    reads.insert(formula.reads.begin(), formula.reads.end());
  }
  Shape shape = shape_;
  shape.insert(shape.begin() + axis, std::ssize(formulas));
  return apply({{"op", "map"}, {"expr", texts}, {"axis", axis}}, shape, reads)
      .becomes(std::ranges::max_element(formulas, {}, &Formula::number_kind)->number_kind);
}

std::vector<Value> Value::unstacked(int axis) const {
  Shape shape = shape_;
  shape.erase(shape.begin() + axis);
  std::vector<Value> slices;
  std::vector<std::string> names;
  for (int64_t k = 0; k < shape_[axis].constant(); ++k) {
    names.push_back(draft_->claim(fmt::format("{}_{}", name_, k)));
    slices.emplace_back(*draft_, names.back(), shape, number_kind_);
  }
  draft_->add(name_, {{"op", "unstack"}, {"axis", axis}, {"as", names}});
  return slices;
}

Value& Value::add(const std::vector<Value>& others) {
  Formula sum = x();
  for (const Value& other : others) {
    sum = sum + other.by_name();
    if (2 * sum.text.size() > spec::kMaxExpressionLength) sum = map(sum).x();
  }
  return map(sum);
}

Value& Value::reshape(const Shape& shape) {
  return shape == shape_ ? *this : apply({{"op", "reshape"}, {"shape", json_of(shape)}}, shape);
}

Value& Value::transpose(const std::vector<int>& axes) {
  if (std::ranges::is_sorted(axes)) return *this;
  Shape shape;
  for (const int axis : axes) shape.push_back(shape_[axis]);
  return apply({{"op", "transpose"}, {"axes", axes}}, shape);
}

Value& Value::move_axis(int from, int to) { return transpose(moving_axis(shape_.size(), from, to)); }

Value& Value::untranspose(const Shape& shape, const std::vector<int>& axes) {
  if (std::ranges::is_sorted(axes)) return reshape(shape);
  Shape transposed;
  std::vector<int> inverse(axes.size());
  for (const int axis : axes) {
    inverse[axis] = static_cast<int>(transposed.size());
    transposed.push_back(shape[axis]);
  }
  return reshape(transposed).transpose(inverse);
}

Value& Value::broadcast(const Shape& shape) {
  if (shape == shape_) return *this;
  std::string before;
  std::string after;
  Json sizes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const std::string name = fmt::format("a{}", axis);
    const bool repeats = shape[axis] != shape_[axis];
    before += (repeats ? "1" : name) + " ";
    after += " " + name;
    if (repeats) sizes[name] = json_of(shape[axis]);
  }
  return apply({{"op", "repeat"}, {"pattern", before + "->" + after}, {"sizes", sizes}}, shape);
}

Value& Value::sum_to(const Shape& shape) {
  Shape kept(shape_.size(), 1);
  std::ranges::copy_backward(shape, kept.end());
  std::vector<int> axes;
  Shape without;
  for (int axis = 0; axis < std::ssize(kept); ++axis)
    kept[axis] == shape_[axis] ? without.push_back(kept[axis]) : axes.push_back(axis);
  if (axes.empty()) return reshape(shape);
  if (without == shape) return apply({{"op", "reduce"}, {"fn", "sum"}, {"axes", axes}}, shape);
  return apply({{"op", "reduce"}, {"fn", "sum"}, {"axes", axes}, {"keepdims", true}}, kept).reshape(shape);
}

Value& Value::slice(int axis, const Size& start, const Size& length) {
  if (start == 0 && length == shape_[axis]) return *this;
  return apply_along(
      {axis}, {{"op", "slice"}, {"axis", axis}, {"start", json_of(start)}, {"length", json_of(length)}},
      shape_with(axis, length));
}

Value& Value::pad(int axis, const Size& before, const Size& after) {
  if (before == 0 && after == 0) return *this;
  Json op{{"op", "pad"}, {"axis", axis}};
  if (before != 0) op["before"] = json_of(before);
  if (after != 0) op["after"] = json_of(after);
  const Size end = before + shape_[axis];
  apply_along({axis}, std::move(op), shape_with(axis, end + after)).nonzero_extents_[axis] = end;
  return *this;
}

Value& Value::place(int axis, const Size& before, const Size& extent) {
  const Size missing = spec::Prover({}, extent).larger(extent - before - shape_[axis], 0);
  return pad(axis, before, missing).slice(axis, 0, extent);
}

Value Value::zeros(const Shape& shape) const {
  Value one = Value(*this).apply({{"op", "reduce"}, {"fn", "sum"}}, Shape()).map(0);
  return one.reshape(Shape(shape.size(), 1)).broadcast(shape);
}

}  // namespace heddle::rewrite
