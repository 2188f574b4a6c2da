#include "generator/lower/reduce.hpp"

#include <algorithm>
#include <limits>

#include "generator/lower/symbolic.hpp"
#include "generator/lower/views.hpp"
#include "generator/spec/expression_parser.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

using Operator = Step::Reduce::Operator;

class ReductionLowerer {
 public:
  ReductionLowerer(Axes& axes, const spec::Reduce& reduce, DType precision)
      : axes_(axes), chain_(axes.chain()), reduce_(reduce), precision_(precision) {
    for (const int axis : reduce.axes) {
      count_ = count_ * reduce.split[axis];
      for (const int digit : axes.digits(axis)) {
        if (chain_.shape()[digit] != 1) digits_.push_back(digit);
      }
    }
    std::ranges::sort(digits_);
  }

  void lower(DType result) {
    const DType dtype = chain_.dtype();
    switch (reduce_.reducer) {
      case spec::Reducer::sum:
        wrap_to_signed(chain_);
        combine(Operator::sum, result);
        break;
      case spec::Reducer::mean:
        // Narrow integers add up exactly, and sooner than they would be converted.
        combine(Operator::sum, is_integer(dtype) && bytes_of(dtype) <= 4 ? DType::int64 : result);
        divide_by_count(result);
        break;
      case spec::Reducer::max: combine(Operator::max, comparable(dtype)); break;
      case spec::Reducer::min: combine(Operator::min, comparable(dtype)); break;
      case spec::Reducer::argmax:
      case spec::Reducer::argmin: find_position(); break;
    }
    chain_.cast(result);
  }

 private:
  /// A type that fills a register, and holds every value of `dtype`.
  static DType comparable(DType dtype) {
    if (bytes_of(dtype) < 4) return is_integer(dtype) ? DType::int32 : DType::float32;
    return dtype == DType::uint32 ? DType::int64 : dtype;
  }

  void combine(Operator combines, DType dtype) {
    Shape shape = chain_.shape();
    for (const int digit : digits_) shape[digit] = 1;
    if (count_ == 0) {
      chain_ = chain_.filled(shape, dtype);
    } else if (digits_.empty()) {
      chain_.cast(dtype);
    } else {
      chain_.add(Step::Reduce{combines, digits_}, shape, dtype);
    }
  }

  void divide_by_count(DType result) {
    chain_.cast(result);
    const Symbolic quotient = Symbolic::operand(0, spec::number_kind_of(result)) / Symbolic::extent(0);
    chain_.add_pointwise(quotient.as_map(precision_, {{std::vector<Size>(chain_.shape().size()), count_}}));
  }

  void find_position() {
    Step::Key key{std::vector<Size>(chain_.shape().size()), reduce_.reducer == spec::Reducer::argmin};
    for (const int axis : reduce_.axes) {
      const SpecAxis along = axes_.spec_axis(axis);
      for (size_t digit = 0; digit < key.weights.size(); ++digit)
        key.weights[digit] = key.weights[digit] * along.extent + along.weights[digit];
    }
    chain_.cast(comparable(chain_.dtype()));
    const bool fits_words = bytes_of(chain_.dtype()) == 4 && count_.is_constant() &&
                            count_.constant() < std::numeric_limits<int32_t>::max();
    chain_.add(std::move(key), chain_.shape(), fits_words ? DType::complex64 : DType::complex128);
    combine(Operator::best, chain_.dtype());
    chain_.add(Step::Position{}, chain_.shape(), DType::int64);
  }

  Axes& axes_;
  Chain& chain_;
  const spec::Reduce& reduce_;
  DType precision_;
  Size count_ = 1;
  std::vector<int> digits_;  ///< The chain's axes that are reduced.
};

}  // namespace

void wrap_to_signed(Chain& terms) {
  if (terms.dtype() == DType::uint64)
    terms.add(Symbolic::operand(0, spec::NumberKind::integer).as_map(DType::float32), terms.shape(),
              DType::int64);
}

void cut_digits_ahead(Axes& axes, const spec::Op& transform, const std::vector<const spec::Op*>& later) {
  const auto reduces = [](const spec::Op* op) { return std::holds_alternative<spec::Reduce>(op->action); };
  const auto passes_digits_on = [](const spec::Op* op) {
    const auto* map = std::get_if<spec::Map>(&op->action);
    return (map && !map->axis) || keeps_to_axes(*op) || std::holds_alternative<spec::Cast>(op->action);
  };
  const auto splitting = std::ranges::find_if_not(later, passes_digits_on);
  if (splitting == later.end()) return;
  const auto reducing =
      reduces(*splitting) ? splitting : std::find_if_not(splitting + 1, later.end(), passes_digits_on);
  const Shape& before = splitting == later.begin() ? transform.shape : splitting[-1]->shape;
  if (reducing == later.end() || !reduces(*reducing) || before.size() != transform.shape.size()) return;
  const Shape finer = std::visit(Overloaded{[](const spec::Reduce& op) { return op.split; },
                                            [](const spec::Rearrange& op) { return op.split; },
                                            [&](const spec::Reshape&) { return (*splitting)->shape; },
                                            [](const auto&) { return Shape(); }},
                                 (*splitting)->action);
  const std::vector<Shape> pieces = split_into(before, finer);
  for (int axis = 0; axis < std::ssize(pieces); ++axis) {
    if (pieces[axis].size() > 1 && before[axis] == transform.shape[axis] &&
        std::ranges::count(std::get<spec::Transform>(transform.action).axes, axis) == 0)
      axes.regroup(axis, pieces[axis]);
  }
}

void add_reduction(LoweredValue& value, const spec::Op& op, DType precision) {
  const auto& reduce = std::get<spec::Reduce>(op.action);
  add_reshape(value, reduce.split);
  value.axes.undo_merge();
  ReductionLowerer(value.axes, reduce, precision).lower(op.dtype);
  for (const int axis : reduce.axes) {
    if (value.axes.digits(axis).size() > 1) value.axes.merge(axis);
    if (std::ranges::count(value.last_transform.transform.axes, axis) > 0) value.last_transform = {};
  }
  add_transpose(value, reduce.order);
  add_reshape(value, op.shape);
}

}  // namespace heddle
