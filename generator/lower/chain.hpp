// A chain adds steps to a graph, each reading the one before. A copy branches off where it was made.
#pragma once

#include "generator/graph/graph.hpp"

namespace heddle {

class Chain {
 public:
  Chain(Graph& graph, StepId head, int op = Step::kNoOp) : graph_(&graph), head_(head), op_(op) {}

  /// Another chain in the same graph, from that step.
  [[nodiscard]] Chain from(StepId head) const { return {*graph_, head, op_}; }
  [[nodiscard]] Chain from(Array source) const { return from(graph_->add_source(std::move(source))); }
  /// The same from an array that is in no memory, and has these bits in every element's real part.
  [[nodiscard]] Chain filled(const Shape& shape, DType dtype, uint64_t bits = 0) const;

  [[nodiscard]] StepId head() const { return head_; }
  [[nodiscard]] const Step& step() const { return graph_->steps[head_]; }
  [[nodiscard]] Shape shape() const { return step().shape; }
  [[nodiscard]] DType dtype() const { return step().dtype; }
  [[nodiscard]] Shape shape_with(int axis, Size extent) const;

  /// The steps from here on serve this op of the pipeline.
  void begin_op(int op) { op_ = op; }

  /// `others` are the step's further inputs.
  void add(Step::Action action, Shape to, DType to_dtype, const std::vector<StepId>& others = {});
  void add_pointwise(Step::Action action) { add(std::move(action), shape(), dtype()); }
  void add_view(View::Action action, const Shape& to) {
    add(View{std::move(action), shape(), to}, to, dtype());
  }

  // These add nothing if nothing would change.
  void reshape(const Shape& to);
  void permute(const std::vector<int>& axes);
  void broadcast(const Shape& to);
  void cast(DType to);
  /// Crops the axis, or pads it with zeros.
  void resize(int axis, int64_t extent);

 private:
  Graph* graph_;
  StepId head_;
  int op_;
};

}  // namespace heddle
