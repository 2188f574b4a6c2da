#include "generator/lower/lower.hpp"

#include <algorithm>
#include <numeric>

#include "generator/spec/graph.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

/// A visitor of the ops' actions.
class OpLowerer {
 public:
  OpLowerer(const spec::Pipeline& pipeline, const Lowering& lowering)
      : pipeline_(pipeline),
        job_(user_array(pipeline.input, BufferArgument::Role::input)),
        axes_(job_),
        fourier_(axes_, pipeline.precision, lowering),
        capacity_(block_capacity(lowering.target)) {}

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

  void operator()(const spec::Repeat& /*op*/) { ensure(false, "the planner lowers repeat"); }
  void operator()(const spec::Pick& /*op*/) { ensure(false, "the planner lowers unstack"); }
  void operator()(const spec::Concatenate& /*op*/) { ensure(false, "the planner lowers concatenate"); }

  void operator()(const spec::Flip& op) {
    for (const int axis : op.axes) {
      if (!is_due(axis)) continue;
      const int position = axes_.merge(axis);
      job_.add_view(View::Stride{position, job_.shape()[position] - 1, -1}, job_.shape());
    }
  }

  void operator()(const spec::Roll& op) {
    for (size_t i = 0; i < op.axes.size(); ++i) {
      if (!is_due(op.axes[i])) continue;
      const int position = axes_.merge(op.axes[i]);
      job_.add_view(View::Rotate{position, op.shifts[i]}, job_.shape());
    }
  }

  void operator()(const spec::Slice& op) {
    if (!is_due(op.axis)) return;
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
    ensure(!op.axis, "the planner lowers lists of expressions");
    if (axes_.shape() != op_->shape) in_order([&] { job_.add_view(View::Broadcast{}, op_->shape); });
    // The pipeline outlives the plan, so the expression is borrowed.
    Step::Map map{{std::shared_ptr<void>(), &op.expressions.front()},
                  {},
                  pipeline_.scalars,
                  pipeline_.precision,
                  axes_.lens()};
    map.operands.resize(1);  // The place of `x`.
    for (const spec::ValueId operand : std::span(op_->arguments).subspan(1))
      map.operands.push_back(
          user_array(pipeline_.array(operand), BufferArgument::Role::operand, operand - 1));
    job_.add(std::move(map), job_.shape(), op_->dtype);
  }

  void operator()(const spec::Transform& op) {
    follows_transform_ = true;
    const spec::Op* const own = op_;
    const spec::Op* const end =
        std::find_if_not(own + 1, std::to_address(pipeline_.ops.end()), keeps_to_axes);
    const std::optional<size_t> cropped = worth_cropping_first(op, own->shape, (end - 1)->shape);
    if (!cropped) return fourier_.add(op, scale_of(op), is_undone(op));

    // Views along one axis commute with transforms along the others.
    spec::Transform rest = op;
    rest.axes.erase(rest.axes.begin() + *cropped);
    rest.lengths.erase(rest.lengths.begin() + *cropped);
    fourier_.add({{op.axes[*cropped]}, {op.lengths[*cropped]}, op.inverse}, 1);
    early_ = {op.axes[*cropped], end, true};
    for (++op_; op_ != end; ++op_) std::visit(*this, op_->action);
    early_.is_now = false;
    fourier_.add(rest, scale_of(op));
  }

 private:
  /// Whether only maps lie between the op at hand and its inverse.
  [[nodiscard]] bool is_undone(const spec::Transform& transform) const {
    const spec::Op* const end = std::to_address(pipeline_.ops.end());
    const spec::Op* next = std::find_if_not(
        op_ + 1, end, [](const spec::Op& op) { return std::holds_alternative<spec::Map>(op.action); });
    const auto* inverse = next == end ? nullptr : std::get_if<spec::Transform>(&next->action);
    return inverse != nullptr && undoes(*inverse, transform);
  }

  static bool keeps_to_axes(const spec::Op& op) {
    return element_count(op.shape) != 0 &&
           (std::holds_alternative<spec::Slice>(op.action) || std::holds_alternative<spec::Roll>(op.action) ||
            std::holds_alternative<spec::Flip>(op.action));
  }

  /// Which of the transform's axes the views after it shrink most, if it takes several trips and that would
  /// spare the later ones a good part of their work.
  [[nodiscard]] std::optional<size_t> worth_cropping_first(const spec::Transform& transform,
                                                           const Shape& before, const Shape& after) const {
    std::optional<size_t> best;
    double least_share = 0.76;
    double bytes = bytes_of(complex_of(pipeline_.precision));
    for (size_t i = 0; i < transform.axes.size(); ++i) {
      const double share = after[transform.axes[i]].typical() / before[transform.axes[i]].typical();
      if (share <= least_share) std::tie(best, least_share) = std::pair(i, share);
      bytes *= static_cast<double>(transform.lengths[i]);
    }
    const bool splits =
        !transform.real && transform.axes.size() > 1 && bytes > static_cast<double>(capacity_);
    return splits ? best : std::nullopt;
  }

  /// Whether the op at hand is to act along this axis now, and has not done so early.
  [[nodiscard]] bool is_due(int axis) const {
    return early_.end == nullptr || op_ >= early_.end || (axis == early_.axis) == early_.is_now;
  }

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
    job_.add_view(turn, job_.shape());
  }

  const spec::Pipeline& pipeline_;
  Job job_;
  Axes axes_;
  Fourier fourier_;
  int64_t capacity_;
  const spec::Op* op_ = nullptr;
  bool follows_transform_ = false;
  /// The views before `end` act along `axis` ahead of their turn.
  struct {
    int axis = 0;
    const spec::Op* end = nullptr;
    bool is_now = false;
  } early_;
};

}  // namespace

Array user_array(const spec::Array& array, BufferArgument::Role role, int index) {
  Array bound{array, {role, index}};
  bound.alignment = bound.contiguous_bytes();
  return bound;
}

Job lower(const spec::Pipeline& pipeline, const Lowering& lowering) {
  ensure(
      spec::is_chain(pipeline) && pipeline.outputs.front().overwrites.value_or(spec::kInput) == spec::kInput,
      "the planner is given a chain");
  return OpLowerer(pipeline, lowering).lower();
}

}  // namespace heddle
