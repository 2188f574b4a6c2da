// Reads a pipeline: its arrays and scalars, then the working precision, then the ops, and last the output.
#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/collision.hpp"
#include "generator/spec/kinds.hpp"
#include "generator/spec/limits.hpp"
#include "generator/spec/op_reader.hpp"
#include "generator/spec/ops.hpp"

namespace heddle::spec {
namespace {

Fields array_fields(const Node& node) { return {node, {"shape", "dtype", "strides", "offset", "planar"}}; }

Shape read_shape(const Node& node, Names& names) {
  const std::vector<Node> extents = read_list(node);
  check_rank(node, extents.size());
  Shape shape;
  for (const Node& extent : extents) shape.push_back(names.read_size(extent, {.least = 0}));
  check_element_count(node, shape);
  return shape;
}

/// Checks what is known before launch; the launcher checks the rest.
void check_reach(const Node& node, const Array& array) {
  __int128_t reach = array.offset.is_constant() ? std::abs(array.offset.constant()) : 0;
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (!array.shape[axis].is_constant() || !array.strides[axis].is_constant()) continue;
    reach += __int128_t{std::max<int64_t>(array.shape[axis].constant() - 1, 0)} *
             std::abs(array.strides[axis].constant());
  }
  if (reach > kMaxReach)
    node.fail("the strides and offset reach beyond the limit of 2^58 elements from the pointer");
}

/// Reads where the elements of an array lie, once its shape and type are known.
void read_layout(const Fields& fields, Array& array, Names& names, Canonical& canonical) {
  constexpr Bounds kWithinReach{-kMaxReach, kMaxReach};
  array.strides = dense_strides(array.shape);
  if (const auto node = fields.find("strides")) {
    const std::vector<Node> elements = read_list(*node);
    if (elements.size() != array.shape.size()) {
      node->fail(fmt::format("expected a stride for each of the {} axes of {}, found {}", array.shape.size(),
                             to_string(array.shape), elements.size()));
    }
    for (size_t i = 0; i < elements.size(); ++i)
      array.strides[i] = names.read_size(elements[i], kWithinReach);
    canonical.add("strides", array.strides);
  }
  if (const auto node = fields.find("offset")) array.offset = names.read_size(*node, kWithinReach);
  if (array.offset != 0) canonical.add("offset", array.offset);
  check_reach(fields.node(), array);

  if (const auto node = fields.find("planar"); node && read_boolean(*node)) {
    if (!is_complex(array.dtype))
      node->fail(fmt::format("only a complex array can be planar, not {}", name_of(array.dtype)));
    array.planar = true;
    canonical.add("planar", true);
  }
}

/// Reads the input or an operand, and records it in `parent` under its name.
Array read_source(std::string_view name, const Node& node, Names& names, Canonical& parent) {
  const Fields fields = array_fields(node);
  Array array{std::string(name), read_shape(fields.at("shape"), names), read_dtype(fields.at("dtype"))};
  Canonical canonical;
  canonical.add("shape", array.shape);
  canonical.add("dtype", array.dtype);
  read_layout(fields, array, names, canonical);
  parent.add(name, canonical);
  return array;
}

/// The keys of an optional object. They are sorted because the order of a JSON object's members means
/// nothing.
std::vector<Node> sorted_keys(const std::optional<Node>& object) {
  std::vector<Node> keys = object ? read_keys(*object) : std::vector<Node>();
  std::ranges::sort(keys, {}, &Node::text);
  return keys;
}

std::vector<Array> read_operands(const std::optional<Node>& node, Names& names, Canonical& parent) {
  const std::vector<Node> keys = sorted_keys(node);
  if (keys.size() > kMaxOperands) {
    node->fail(fmt::format("{} operands are above the limit of {} operands", keys.size(), kMaxOperands));
  }
  std::vector<Array> operands;
  Canonical canonical;
  for (const Node& key : keys) {
    names.declare(key, "an operand");
    operands.push_back(read_source(key.text(), key.value(), names, canonical));
  }
  if (!canonical.empty()) parent.add("operands", canonical);
  return operands;
}

std::vector<Scalar> read_scalars(const std::optional<Node>& node, Names& names, Canonical& parent) {
  std::vector<Scalar> scalars;
  Canonical canonical;
  for (const Node& key : sorted_keys(node)) {
    names.declare(key, "a scalar");
    if (!key.value().is(Node::Type::string)) {
      key.value().fail_expecting(R"(a type such as "float32" (the value is given at launch))");
    }
    const DType dtype =
        read_dtype(key.value(), {DType::float32, DType::float64, DType::complex64, DType::complex128});
    scalars.push_back({std::string(key.text()), dtype});
    canonical.add(key.text(), dtype);
  }
  if (!canonical.empty()) parent.add("scalars", canonical);
  return scalars;
}

/// `others` are the ops and the output, which are not read yet but may name a type.
DType default_precision(const Pipeline& pipeline, const std::vector<Node>& others) {
  std::vector<DType> named{pipeline.input.dtype};
  for (const Array& operand : pipeline.operands) named.push_back(operand.dtype);
  for (const Scalar& scalar : pipeline.scalars) named.push_back(scalar.dtype);
  for (const Node& object : others) {
    if (const auto dtype = peek(object, "dtype")) named.push_back(read_dtype(*dtype));
  }
  const bool wide = std::ranges::find(named, DType::float64, component_of) != named.end();
  return wide ? DType::float64 : DType::float32;
}

void check_output_shape(const Node& node, const Shape& written, const Shape& inferred) {
  const std::string cause =
      fmt::format("the ops give the shape {}, not {}", to_string(inferred), to_string(written));
  if (written.size() != inferred.size()) node.fail(cause);
  for (size_t axis = 0; axis < written.size(); ++axis) {
    if (written[axis] != inferred[axis]) fail_unequal(node, cause, written[axis], inferred[axis]);
  }
}

/// Axes whose extent or stride is left to the launch are held at coordinate 0 here, and checked there.
void check_disjoint(const Node& node, const Array& output) {
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  for (size_t axis = 0; axis < output.shape.size(); ++axis) {
    const bool known = output.shape[axis].is_constant() && output.strides[axis].is_constant();
    shape.push_back(known || output.shape[axis] == 0 ? output.shape[axis].constant() : 1);
    strides.push_back(known ? output.strides[axis].constant() : 0);
  }
  if (const auto collision = find_collision(shape, strides)) {
    node.fail(fmt::format("output strides must not collide, but in the shape {} {}", to_string(output.shape),
                          collision->describe()));
  }
}

void read_output(const std::optional<Node>& node, Pipeline& pipeline, Names& names, Canonical& parent) {
  Array& output = pipeline.output;
  output.name = "output";
  output.shape = pipeline.ops.empty() ? pipeline.input.shape : pipeline.ops.back().shape;
  output.dtype = pipeline.ops.empty() ? pipeline.input.dtype : pipeline.ops.back().dtype;
  output.strides = dense_strides(output.shape);
  if (!node) return;

  const Fields fields = array_fields(*node);
  Canonical canonical;
  if (const auto shape = fields.find("shape"))
    check_output_shape(*shape, read_shape(*shape, names), output.shape);
  if (const auto dtype = fields.find("dtype"); dtype && read_dtype(*dtype) != output.dtype) {
    check_cast(*dtype, output.dtype, read_dtype(*dtype));
    output.dtype = read_dtype(*dtype);
    pipeline.ops.push_back({Cast{}, "cast", output.shape, output.dtype});
    canonical.add("dtype", output.dtype);
  }
  read_layout(fields, output, names, canonical);
  if (const auto strides = fields.find("strides")) check_disjoint(*strides, output);
  if (!canonical.empty()) parent.add("output", canonical);
}

}  // namespace

std::vector<Array> read_sources(const Fields& fields, Names& names, Canonical& canonical) {
  const Array input = read_source("input", fields.at("input"), names, canonical);
  std::vector<Array> sources = read_operands(fields.find("operands"), names, canonical);
  sources.insert(sources.begin(), input);
  return sources;
}

Pipeline read_pipeline(const Fields& fields, Names& names, Canonical& canonical) {
  const std::optional<Node> op_list = fields.find("ops");
  const std::optional<Node> output = fields.find("output");
  const std::vector<Node> ops = op_list ? read_op_list(*op_list) : std::vector<Node>();

  Pipeline pipeline;
  const std::vector<Array> sources = read_sources(fields, names, canonical);
  pipeline.input = sources.front();
  pipeline.operands.assign(sources.begin() + 1, sources.end());
  pipeline.scalars = read_scalars(fields.find("scalars"), names, canonical);

  std::vector<Node> typed = ops;
  if (output) typed.push_back(*output);
  const std::optional<Node> precision = fields.find("precision");
  pipeline.precision = precision ? read_dtype(*precision, {DType::float32, DType::float64})
                                 : default_precision(pipeline, typed);
  canonical.add("precision", pipeline.precision);

  std::vector<Canonical> canonical_ops;
  canonical_ops.reserve(ops.size());
  for (const Node& op : ops) canonical_ops.push_back(append_op(op, pipeline, names));
  canonical.add("ops", canonical_ops);
  read_output(output, pipeline, names, canonical);

  if (const auto in_place = fields.find("in_place"); in_place && read_boolean(*in_place)) {
    if (pipeline.input.planar != pipeline.output.planar) {
      in_place->fail("in place, the input and the output must both be planar, or neither");
    }
    pipeline.in_place = true;
    canonical.add("in_place", true);
  }
  pipeline.launch_sizes = names.left_to_launch();
  return pipeline;
}

}  // namespace heddle::spec
