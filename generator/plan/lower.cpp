#include "generator/plan/lower.hpp"

#include <numeric>

namespace heddle {
namespace {

/// A visitor of the ops' actions.
class OpLowerer {
 public:
  OpLowerer(const spec::Pipeline& pipeline, const Lowering& lowering)
      : pipeline_(pipeline),
        job_(user_array(pipeline.input, BufferArgument::Role::input)),
        axes_(job_),
        fourier_(axes_, pipeline.precision, lowering) {}

  Job lower() {
    for (const spec::Op& op : pipeline_.ops) {
      op_ = &op;
      job_.begin_op(static_cast<int>(op_ - pipeline_.ops.data()));
      if (element_count(op.shape) == 0) {
        job_.add(Step::Cast{}, op.shape, op.dtype);
        axes_ = Axes(job_);
      } else {
        std::visit(*this, op.action);
      }
    }
    axes_.settle();
    return std::move(job_);
  }

  void operator()(const spec::Reshape& /*op*/) { reshape(op_->shape); }
  void operator()(const spec::Transpose& op) { transpose(op.axes); }

  void operator()(const spec::Rearrange& op) {
    reshape(op.split);
    transpose(op.axes);
    reshape(op_->shape);
  }

  void operator()(const spec::Flip& op) {
    for (const int axis : op.axes) {
      const int position = axes_.merge(axis);
      job_.add_view(View::Stride{position, job_.shape()[position] - 1, -1}, Shape(job_.shape()));
    }
  }

  void operator()(const spec::Roll& op) {
    for (size_t i = 0; i < op.axes.size(); ++i) {
      const int position = axes_.merge(op.axes[i]);
      job_.add_view(View::Rotate{position, op.shifts[i]}, Shape(job_.shape()));
    }
  }

  void operator()(const spec::Slice& op) {
    const int position = axes_.merge(op.axis);
    job_.add_view(View::Stride{position, op.start, op.step}, job_.shape_with(position, op_->shape[op.axis]));
  }

  void operator()(spec::Pad op) {
    const Size& extent = op_->shape[op.axis];
    op.axis = axes_.merge(op.axis);
    job_.add_view(op, job_.shape_with(op.axis, extent));
  }

  void operator()(const spec::Frame& op) {
    in_order([&] { job_.add_view(op, op_->shape); });
  }

  void operator()(const spec::Checkerboard& op) {
    in_order([&] {
      const int parity = op.axes.back() + 1;
      Shape pairs(op_->shape.begin() + 1, op_->shape.end());
      pairs.insert(pairs.begin() + parity, 2);
      job_.reshape(pairs);
      turn_by_parity(op.axes);
      job_.permute(moving(parity, 0));
    });
  }

  void operator()(const spec::Uncheckerboard& op) {
    in_order([&] {
      job_.permute(moving(0, op.axes.back() + 1));
      turn_by_parity(op.axes);
      job_.reshape(op_->shape);
    });
  }

  void operator()(const spec::AsReal& /*op*/) {
    in_order([&] { job_.add(Step::AsReal{}, op_->shape, op_->dtype); });
  }

  void operator()(const spec::AsComplex& /*op*/) {
    in_order([&] {
      job_.cast(component_of(op_->dtype));
      job_.add(Step::AsComplex{}, op_->shape, op_->dtype);
    });
  }

  void operator()(const spec::Cast& /*op*/) { job_.cast(op_->dtype); }

  void operator()(const spec::Map& op) {
    if (axes_.shape() != op_->shape) in_order([&] { job_.add_view(View::Broadcast{}, op_->shape); });
    // The pipeline outlives the plan, so the expression is borrowed.
    Step::Map map{
        {std::shared_ptr<void>(), &op.expression}, {}, pipeline_.scalars, pipeline_.precision, axes_.lens()};
    for (const spec::Array& operand : pipeline_.operands) {
      map.operands.push_back(
          user_array(operand, BufferArgument::Role::operand, static_cast<int>(map.operands.size())));
    }
    job_.add(std::move(map), job_.shape(), op_->dtype);
  }

  void operator()(const spec::Transform& op) {
    fourier_.add(op, scale_of(op));
    follows_transform_ = true;
  }

 private:
  /// For steps that change the number of axes.
  void in_order(const std::function<void()>& add_steps) {
    axes_.settle();
    add_steps();
    axes_ = Axes(job_);
  }

  void reshape(const Shape& shape) {
    if (shape != axes_.shape()) in_order([&] { job_.reshape(shape); });
  }

  void transpose(const std::vector<int>& axes) {
    axes_.transpose(axes);
    if (!follows_transform_) axes_.settle();
  }

  /// The permutation that moves one axis.
  [[nodiscard]] std::vector<int> moving(int from, int to) const {
    std::vector<int> axes(job_.shape().size());
    std::iota(axes.begin(), axes.end(), 0);
    axes.erase(axes.begin() + from);
    axes.insert(axes.begin() + to, from);
    return axes;
  }

  /// With the last of `axes` split into pairs, swaps those where the other coordinates have an odd sum.
  void turn_by_parity(const std::vector<int>& axes) {
    View::Rotate turn{axes.back() + 1, 0};
    for (const int axis : std::span(axes).first(axes.size() - 1))
      turn.skew_axes.push_back(axis + (axis >= turn.axis ? 1 : 0));
    job_.add_view(turn, Shape(job_.shape()));
  }

  const spec::Pipeline& pipeline_;
  Job job_;
  Axes axes_;
  Fourier fourier_;
  const spec::Op* op_ = nullptr;
  bool follows_transform_ = false;
};

}  // namespace

Array user_array(const spec::Array& array, BufferArgument::Role role, int index) {
  Array bound{array, {role, index}};
  bound.alignment = bound.contiguous_bytes();
  return bound;
}

Job lower(const spec::Pipeline& pipeline, const Lowering& lowering) {
  return OpLowerer(pipeline, lowering).lower();
}

}  // namespace heddle
