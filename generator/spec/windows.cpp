// Reads the ops that cut an array into windows, add windows up again, or take elements by their indices.
#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/limits.hpp"
#include "generator/spec/op_reader.hpp"
#include "generator/spec/prover.hpp"

namespace heddle::spec {
namespace {

/// Makes the value that `key` names the op's second argument, and returns its shape.
Shape read_indices(OpReader& op, std::string_view key) {
  const Node name = op.fields.at(key);
  const ValueId value = op.add_argument(key, name);
  if (const DType dtype = op.pipeline.dtype_of(value); !is_integer(dtype) || dtype == DType::boolean) {
    name.fail(fmt::format("{} must be integers, but {} is {}; cast it first", key, quote(name.text()),
                          name_of(dtype)));
  }
  op.canonical.add(key, name.text());
  return op.pipeline.shape_of(value);
}

/// The axes that `starts` are for. Returns how many windows there are, too.
std::pair<Windows, Size> read_starts(OpReader& op) {
  if (const auto hop = op.fields.find("hop"))
    hop->fail(R"("starts" say where the windows lie, so "hop" cannot stand beside them)");
  const Node node = op.fields.at("axis");
  const std::vector<int> axes = op.read_axes(node);
  if (axes.empty()) node.fail(fmt::format("the list of axes is empty; {} needs at least one", op.name));
  if (std::ranges::adjacent_find(axes, [](int a, int b) { return b != a + 1; }) != axes.end())
    node.fail("the axes of windows must be adjacent and ascending; transpose first");
  op.canonical.add("axes", axes);
  const Windows windows{axes.front(), static_cast<int>(axes.size())};
  const Shape starts = read_indices(op, "starts");
  if (starts.size() == 2 ? starts.back() != windows.count : starts.size() != 1 || windows.count != 1) {
    op.fields.at("starts").fail(fmt::format("the starts have the shape {}, but need [windows, {}]{}",
                                            to_string(starts), windows.count,
                                            windows.count == 1 ? " or [windows]" : ""));
  }
  return {windows, starts.front()};
}

Action read_windows(OpReader& op) {
  const auto [windows, count] = read_starts(op);
  Shape lengths;
  for (const Node& length : op.entries("length", windows.count))
    lengths.push_back(op.names.read_size(length, {.least = 0}));
  op.canonical.add("length", lengths);
  for (int k = 0; k < windows.count; ++k) {
    op.names.require(op.fields.at("axis"), op.shape[windows.axis + k], 1,
                     fmt::format("axis {} is empty, so it has no windows", windows.axis + k));
    op.shape[windows.axis + k] = lengths[k];
  }
  op.shape.insert(op.shape.begin() + windows.axis, count);
  return windows;
}

Action read_sum_at_starts(OpReader& op, const Shape& before) {
  const auto [windows, count] = read_starts(op);
  if (count != before[windows.axis]) {
    fail_unequal(op.fields.at("starts"),
                 fmt::format("there are {} starts for the {} windows along axis {}", count.spelling(),
                             before[windows.axis].spelling(), windows.axis),
                 count, before[windows.axis]);
  }
  op.shape = before;
  op.shape.erase(op.shape.begin() + windows.axis);
  Shape extents;
  for (const Node& n : op.entries("n", windows.count)) extents.push_back(op.names.read_size(n, {.least = 1}));
  op.canonical.add("n", extents);
  std::ranges::copy(extents, op.shape.begin() + windows.axis);
  return OverlapAdd{windows};
}

Action read_sum_by_hop(OpReader& op, const Shape& before) {
  const int axis = op.axis();
  op.shape = before;
  const int64_t length = op.constant_extent(axis + 1);
  const int64_t hop = op.required_integer("hop", {.least = 1, .most = kMaxElements});
  op.names.require(op.fields.at("axis"), before[axis], 1, fmt::format("axis {} has no frames to add", axis));
  const Size least = (before[axis] - 1) * hop + length;
  const std::optional<Size> n = op.size("n", {.least = 0});
  if (n) {
    op.names.require(op.fields.at("n"), *n - least, 0,
                     fmt::format("n is {}, but the frames reach {}", n->spelling(), least.spelling()));
  }
  op.shape.erase(op.shape.begin() + axis);
  op.shape[axis] = n.value_or(least);
  return OverlapAdd{{axis}, hop};
}

}  // namespace

Action read_frame(OpReader& op) {
  if (op.fields.find("starts")) return read_windows(op);
  const int axis = op.axis();
  const Size extent = op.shape[axis];
  const int64_t length = op.required_integer("length", {.least = 1});
  const int64_t hop = op.required_integer("hop", {.least = 1});
  op.names.require(
      op.fields.at("length"), extent, length,
      fmt::format("the length {} is above the extent {} of axis {}", length, extent.spelling(), axis));
  check_element_count(op.fields.at("length"), {length});
  // A hop that is never taken may be huge; it must not reach the address arithmetic.
  const int64_t taken = std::min(hop, extent.is_constant() ? extent.constant() : kMaxElements);
  op.shape[axis] = length;
  op.shape.insert(op.shape.begin() + axis, normal_quotient(extent - length, taken) + 1);
  return Frame{axis, taken};
}

Action read_overlap_add(OpReader& op) {
  const Shape before = op.shape;
  if (before.size() < 2)
    op.fail("overlap_add needs an axis of frames and one of their elements, not the shape " +
            to_string(before));
  // Axes are numbered as in the result, which has one fewer.
  op.shape.pop_back();
  op.dtype = type_of_sum(op.dtype, op.pipeline.precision);
  return op.fields.find("starts") ? read_sum_at_starts(op, before) : read_sum_by_hop(op, before);
}

Action read_take(OpReader& op) {
  Take take{op.axis()};
  const Node indices = op.fields.at("indices");
  Shape taken;
  if (indices.is(Node::Type::string) && !whole_number(indices)) {
    taken = read_indices(op, "indices");
  } else if (indices.is(Node::Type::list)) {
    for (const Node& index : indices.children()) take.listed.push_back(read_integer(index));
    op.canonical.add("indices", take.listed);
    taken = {std::ssize(take.listed)};
  } else {
    take.listed = {read_integer(indices)};
    op.canonical.add("indices", take.listed.front());
  }
  op.names.require(op.fields.at("axis"), op.shape[take.axis] - min(element_count(taken), 1), 0,
                   fmt::format("axis {} is empty, so it has nothing to take", take.axis));
  op.shape.insert(op.shape.erase(op.shape.begin() + take.axis), taken.begin(), taken.end());
  return take;
}

}  // namespace heddle::spec
