// The rules of transforms and reductions.
#include "generator/rewrite/rules/rules.hpp"

namespace heddle::rewrite {
namespace {

/// The adjoint of a transform sums as its inverse does, and has its own factor: that of the other `norm`.
void transform_back(const Forward& op, const Shape& shape, Value& g) {
  const std::string& name = op.op.name;
  Json back{{"op", name.starts_with('i') ? name.substr(1) : "i" + name}};
  for (const char* key : {"type", "axes", "n"}) {
    if (op.written.contains(key)) back[key] = op.written[key];
  }
  const std::string norm = op.written.value("norm", "backward");
  if (norm != "forward") back["norm"] = norm == "ortho" ? norm : "forward";
  g.apply(back, shape);
}

Shape with_lengths(Shape shape, const std::vector<int>& axes, const std::vector<int64_t>& lengths) {
  for (size_t k = 0; k < axes.size(); ++k) shape[axes[k]] = lengths[k];
  return shape;
}

/// Undoes the cropping or padding of the argument.
void restore(const Forward& op, const std::vector<int>& axes, Value& g) {
  g.fit(op.number_kind());
  for (const int axis : axes) g.place(axis, 0, op.shape()[axis]);
}

/// From the result's shape to that of the terms, with extents of 1 where those were reduced.
Value& unreduce(const spec::Reduce& reduce, Value& result) {
  Shape kept = reduce.split;
  for (const int axis : reduce.axes) kept[axis] = 1;
  return result.untranspose(kept, reduce.order);
}

}  // namespace

void pull_back(const spec::Transform& transform, const Forward& op, Value& g) {
  Shape shape = with_lengths(g.shape(), transform.axes, transform.lengths);
  const int axis = transform.axes.back();
  const int64_t length = transform.lengths.back();
  // An inverse real transform counts each bin twice, for its mirror image, but for those that are their own.
  const Formula bin = Formula::coordinate(axis);
  const Formula is_end = length % 2 == 0
                             ? equal(bin, 0) | equal(bin, {std::to_string(length / 2), bin.number_kind})
                             : equal(bin, 0);
  // Bins are weighed where they are fewest, which also lets the transform skip the others.
  if (!transform.real) {
    transform_back(op, shape, g);
  } else if (transform.inverse) {
    shape[axis] = length / 2 + 1;
    transform_back(op, shape, g);
    g.becomes(spec::NumberKind::complex).place(axis, 0, min(op.shape()[axis], shape[axis]));
    g.map(g.x() * where(is_end, 1.0, 2.0));
  } else {
    g.slice(axis, 0, g.nonzero_extent(axis));
    transform_back(op, shape, g.map(g.x() * where(is_end, 1.0, 0.5)));
    g.becomes(spec::NumberKind::real);
  }
  restore(op, transform.axes, g);
}

void pull_back(const spec::Cosine& cosine, const Forward& op, Value& g) {
  // Type 3 counts one end half as much as the other elements, and a cosine transform of type 1 both.
  const bool has_two_ends = cosine.type == 1 && !cosine.sine;
  const bool weighs =
      cosine.norm != spec::Norm::ortho && (has_two_ends || cosine.type == 2 || cosine.type == 3);
  const bool sums_as_second = (cosine.type == 2) != cosine.inverse;
  const auto weigh_ends = [&](double weight) {
    Formula weighed = g.x();
    for (const int axis : cosine.axes) {
      const Formula is_first = equal(Formula::coordinate(axis), 0);
      const Formula is_last = equal(Formula::coordinate(axis), Formula::extent(axis) - 1);
      weighed = weighed * where(has_two_ends  ? is_first | is_last
                                : cosine.sine ? is_last
                                              : is_first,
                                weight, 1.0);
    }
    g.map(weighed);
  };
  if (weighs && (has_two_ends || sums_as_second)) weigh_ends(2);
  transform_back(op, g.shape(), g);
  if (weighs && (has_two_ends || !sums_as_second)) weigh_ends(0.5);
  restore(op, cosine.axes, g);
}

void pull_back(const spec::Reduce& reduce, const Forward& op, Value& g) {
  unreduce(reduce, g);
  if (reduce.adds()) {
    Formula term = g.broadcast(reduce.split).x();
    for (const int axis : reduce.reducer == spec::Reducer::mean ? reduce.axes : std::vector<int>())
      term = term / Formula::extent(axis);
    g.map(term);
  } else {
    // Terms that tie share the gradient evenly. A NaN equals none, and makes all of it NaN.
    Value best = op.result;
    Value ties = op.arguments.front();
    ties.reshape(reduce.split).map(equal(ties.x(), unreduce(reduce, best).by_name()));
    g.map(g.x() / Value(ties).sum_to(g.shape()).by_name());
    g = ties.map(ties.x() * g.by_name());
  }
  g.reshape(op.shape());
}

}  // namespace heddle::rewrite
