// The arithmetic of reductions. Elements have the reduction's own type.
#pragma once

#include <span>

#include "generator/builders/element.hpp"
#include "generator/graph/step.hpp"

namespace heddle {

class Reducer {
 public:
  explicit Reducer(const Step& reduction)
      : combines_(reduction.as<Step::Reduce>()->combines), dtype_(reduction.dtype) {}

  /// It changes no result, and so stands in for a dead or repeated term.
  [[nodiscard]] Element identity(ir::Builder& ir) const;
  /// The same bits in either order, unless `b` is a product, which is fused into the sum.
  [[nodiscard]] Element combine(const Element& a, const Element& b) const;
  /// Of at least one, in an order that depends only on how many there are.
  [[nodiscard]] Element combine(std::span<const Element> terms) const;

 private:
  Step::Reduce::Operator combines_;
  DType dtype_;
};

/// See `Step::Key`. The value has a type that fills a register, and the position has the width of a part of
/// the result.
Element ranked(ir::Value value, DType from, ir::Value position, bool descending);
ir::Value position_of(const Element& ranked);

}  // namespace heddle
