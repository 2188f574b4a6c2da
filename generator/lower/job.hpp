// A job is a list of steps from one array to another, before it is cut into kernels.
#pragma once

#include "generator/graph/step.hpp"

namespace heddle {

class Job {
 public:
  explicit Job(Array source) : source_(std::move(source)) {}

  [[nodiscard]] const Array& source() const { return source_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  /// Of the result so far.
  [[nodiscard]] const Shape& shape() const { return steps_.empty() ? source_.shape : steps_.back().to; }
  [[nodiscard]] DType dtype() const { return steps_.empty() ? source_.dtype : steps_.back().to_dtype; }
  [[nodiscard]] Shape shape_with(int axis, Size extent) const;

  /// The steps from here on serve this op of the spec.
  void begin_op(int op) { op_ = op; }

  void add(Step::Action action, Shape to, DType to_dtype);
  void add_pointwise(Step::Action action) { add(std::move(action), shape(), dtype()); }
  void add_view(View::Action action, const Shape& to) {
    add(View{std::move(action), shape(), to}, to, dtype());
  }

  // These add nothing if nothing would change.
  void reshape(const Shape& to);
  void permute(const std::vector<int>& axes);
  void cast(DType to);
  /// Crops the axis, or pads it with zeros.
  void resize(int axis, int64_t extent);

 private:
  Array source_;
  std::vector<Step> steps_;
  int op_ = 0;
};

}  // namespace heddle
