// Reads the ops that only move elements, and infers their shapes.
#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/limits.hpp"
#include "generator/spec/op_reader.hpp"

namespace heddle::spec {

Action read_reshape(OpReader& op) {
  const Node node = op.fields.at("shape");
  const std::vector<Node> elements = read_list(node);
  check_rank(node, elements.size());
  Shape written;
  std::optional<size_t> inferred;
  for (const Node& element : elements) {
    const bool infer = whole_number(element) == -1;
    if (infer && inferred) element.fail("only one extent may be -1");
    if (infer) inferred = written.size();
    written.push_back(infer ? -1 : op.names.read_size(element, {.least = 0}));
  }
  op.canonical.add("shape", written);

  Shape result = written;
  if (inferred) result[*inferred] = 1;
  check_element_count(node, result);
  const Size count = element_count(op.shape);
  const Size known = element_count(result);
  const std::string cause = fmt::format("the {} elements of {} do not fit the shape {}", count.spelling(),
                                        to_string(op.shape), to_string(written));
  if (inferred) {
    if (known == 0) node.fail("-1 cannot be inferred beside an extent of 0");
    result[*inferred] = divide(node, cause, count, known);
  } else if (count != known) {
    fail_unequal(node, fmt::format("{}, which holds {}", cause, known.spelling()), count, known);
  }
  op.shape = result;
  return Reshape{};
}

Action read_transpose(OpReader& op) {
  std::vector<int> axes;
  if (const auto node = op.fields.find("axes")) {
    axes = op.read_axes(*node);
    for (int axis = 0; axis < op.rank(); ++axis) {
      if (std::ranges::find(axes, axis) != axes.end()) continue;
      node->fail(fmt::format("axis {} is missing; a permutation lists all {} axes of {}", axis, op.rank(),
                             to_string(op.shape)));
    }
  } else {
    for (int axis = op.rank(); axis-- > 0;) axes.push_back(axis);
  }
  op.canonical.add("axes", axes);
  const Shape before = op.shape;
  for (size_t i = 0; i < axes.size(); ++i) op.shape[i] = before[axes[i]];
  return Transpose{axes};
}

Action read_flip(OpReader& op) { return Flip{op.axes()}; }

Action read_roll(OpReader& op) {
  Roll roll{op.axes(), {}};
  std::vector<Size> written;
  for (const Node& entry : op.entries("shift", roll.axes.size())) {
    const Size shift = op.names.read_size(entry);
    const Size& extent = op.shape[roll.axes[written.size()]];
    written.push_back(shift.is_constant() && extent.is_constant() ? floor_mod(shift, extent) : shift);
    roll.shifts.push_back(shift.is_constant() ? written.back() : floor_mod(shift, extent));
  }
  op.canonical.add("shift", written);
  return roll;
}

Action read_fftshift(OpReader& op) {
  if (!op.fields.find("axes")) {
    op.fail(fmt::format(
        R"(missing key "axes"; {} has no default, so that a batch axis is never shifted by accident)",
        op.name));
  }
  Roll roll{op.axes(), {}};
  for (const int axis : roll.axes) {
    const Size half = floor_div(op.shape[axis], Size(2));
    roll.shifts.push_back(op.name == "fftshift" ? half : -half);
  }
  return roll;
}

Action read_unstack(OpReader& op) {
  const int axis = op.axis();
  const int64_t extent = op.constant_extent(axis);
  if (const int64_t count = std::ssize(op.list("as")); count != extent) {
    op.fields.at("as").fail(
        fmt::format("expected a name for each of the {} slices along axis {} of {}, found {}", extent, axis,
                    to_string(op.shape), count));
  }
  op.shape.erase(op.shape.begin() + axis);
  return Pick{axis};
}

Action read_concatenate(OpReader& op) {
  const int axis = op.axis();
  const Shape first = op.shape;
  Size extent = op.shape[axis];
  Words others;
  for (const Node& name : op.list("with")) {
    const ValueId value = op.add_argument("with", name);
    const Shape& shape = op.pipeline.shape_of(value);
    if (const DType dtype = op.pipeline.dtype_of(value); dtype != op.dtype) {
      name.fail(fmt::format("{} is {}, and cannot join {}; cast one of them first", quote(name.text()),
                            name_of(dtype), name_of(op.dtype)));
    }
    const std::string cause = fmt::format("the shape {} of {} must equal {} on every axis but {}",
                                          to_string(shape), quote(name.text()), to_string(first), axis);
    if (shape.size() != first.size()) name.fail(cause);
    for (int k = 0; k < op.rank(); ++k) {
      if (k != axis && shape[k] != first[k]) fail_unequal(name, cause, shape[k], first[k]);
    }
    extent = extent + shape[axis];
    others.push_back(name.text());
  }
  op.canonical.add("with", others);
  op.shape[axis] = extent;
  return Concatenate{axis};
}

Action read_checkerboard(OpReader& op) {
  const std::vector<int> axes = op.axes();
  const int64_t extent = op.constant_extent(axes.back());
  if (extent % 2 != 0) {
    op.fields.at("axes").fail(fmt::format(
        "the last listed axis is halved, so its extent must be even; axis {} has {}", axes.back(), extent));
  }
  op.shape[axes.back()] = extent / 2;
  op.shape.insert(op.shape.begin(), 2);
  return Checkerboard{axes};
}

Action read_uncheckerboard(OpReader& op) {
  const std::string cause =
      "uncheckerboard needs a first axis of extent 2, for the parity, not the shape " + to_string(op.shape);
  if (op.shape.empty()) op.fail(cause);
  if (op.shape.front() != 2) fail_unequal(op.fields.node(), cause, op.shape.front(), 2);
  op.shape.erase(op.shape.begin());
  const std::vector<int> axes = op.axes();
  op.shape[axes.back()] = 2 * op.constant_extent(axes.back());
  return Uncheckerboard{axes};
}

}  // namespace heddle::spec
