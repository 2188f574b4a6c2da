#pragma once

#include <unordered_map>

#include "generator/layout/condition.hpp"

namespace heddle {

/// Evaluates indices at many points at once, such as all the threads of a block.
class Evaluator {
 public:
  using Column = std::vector<int64_t>;

  /// Variables that are not bound are 0, and sizes that `sizes` lacks are 1.
  explicit Evaluator(size_t points, SizeValues sizes = {}) : points_(points), sizes_(std::move(sizes)) {}

  /// Gives a variable a value for each point. Binding a constant does nothing.
  void bind(const Index& variable, Column values);

  [[nodiscard]] size_t points() const { return points_; }
  Column operator()(const Index& index);
  /// 1 where it holds, and 0 elsewhere.
  Column operator()(const Condition& condition);

 private:
  const Column& column_of(const Atom& atom);

  size_t points_;
  SizeValues sizes_;
  std::unordered_map<uint64_t, Column> columns_;
};

}  // namespace heddle
