#include "generator/spec/outputs.hpp"

#include <fmt/core.h>

#include "generator/spec/arrays.hpp"
#include "generator/spec/collision.hpp"
#include "generator/spec/graph.hpp"
#include "generator/spec/limits.hpp"
#include "generator/spec/op_reader.hpp"

namespace heddle::spec {
namespace {

void require_same_shape(const Node& node, std::string_view cause, const Shape& a, const Shape& b) {
  if (a.size() != b.size()) node.fail(cause);
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] != b[axis]) fail_unequal(node, cause, a[axis], b[axis]);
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

Output dense_output(std::string_view name, ValueId value, const Pipeline& pipeline) {
  const Shape& shape = pipeline.shape_of(value);
  return {{std::string(name), shape, pipeline.dtype_of(value), dense_strides(shape)}, value};
}

void read_overwrites(const Fields& fields, Output& output, const Pipeline& pipeline, const Names& names) {
  const Node node = fields.at("overwrites");
  const ValueId value = names.read_value(node);
  const std::string name = quote(node.text());
  if (!pipeline.is_array(value))
    node.fail(
        fmt::format("{} is the result of an op; only the input or an operand can be overwritten", name));
  if (const Output* other = overwriter_of(pipeline, value))
    node.fail(fmt::format("{} is already overwritten, by the output {}", name, quote(other->name)));
  for (const std::string_view key : {"strides", "offset", "planar"}) {
    if (const auto layout = fields.find(key))
      layout->fail(fmt::format("the output takes the layout of {}, which it overwrites", name));
  }
  const Array& array = pipeline.array(value);
  require_same_shape(node,
                     fmt::format("the output has the shape {}, and cannot overwrite {}, which has {}",
                                 to_string(output.shape), name, to_string(array.shape)),
                     output.shape, array.shape);
  if (output.dtype != array.dtype) {
    node.fail(fmt::format(R"(the output is {}, and cannot overwrite {}, which is {}; give it that "dtype")",
                          name_of(output.dtype), name, name_of(array.dtype)));
  }
  check_disjoint(node, array);
  output.strides = array.strides;
  output.offset = array.offset;
  output.planar = array.planar;
  output.overwrites = value;
}

/// Turns a dense output into the one that `fields` describe.
Canonical read_output(const Fields& fields, Output& output, Pipeline& pipeline, Names& names) {
  Canonical canonical;
  if (const auto shape = fields.find("shape")) {
    const Shape written = read_shape(*shape, names);
    require_same_shape(
        *shape, fmt::format("the ops give the shape {}, not {}", to_string(output.shape), to_string(written)),
        written, output.shape);
  }
  if (const auto dtype = fields.find("dtype"); dtype && read_dtype(*dtype) != output.dtype) {
    check_cast(*dtype, output.dtype, read_dtype(*dtype));
    output.dtype = read_dtype(*dtype);
    pipeline.ops.push_back({Cast{}, {output.value}, "cast", "", Op::kImplied, output.shape, output.dtype});
    output.value = pipeline.value_count() - 1;
    canonical.add("dtype", output.dtype);
  }
  if (const auto overwrites = fields.find("overwrites")) {
    read_overwrites(fields, output, pipeline, names);
    canonical.add("overwrites", overwrites->text());
    return canonical;
  }
  read_layout(fields, output, names, canonical);
  if (const auto strides = fields.find("strides")) check_disjoint(*strides, output);
  return canonical;
}

void read_named_outputs(const Node& node, Pipeline& pipeline, Names& names, Canonical& parent) {
  const std::vector<Node> keys = sorted_keys(node);
  if (keys.empty()) node.fail(R"(there are no outputs; list at least one name from an op's "as")");
  if (keys.size() > kMaxOutputs)
    node.fail(fmt::format("{} outputs are above the limit of {} outputs", keys.size(), kMaxOutputs));
  Words allowed = array_keys();
  allowed.emplace_back("overwrites");
  Canonical canonical;
  for (const Node& key : keys) {
    Output output = dense_output(key.text(), names.read_value(key), pipeline);
    canonical.add(key.text(), read_output(Fields(key.value(), allowed), output, pipeline, names));
    pipeline.outputs.push_back(std::move(output));
  }
  parent.add("outputs", canonical);
  pipeline.has_named_outputs = true;
}

}  // namespace

void read_outputs(const Fields& fields, ValueId last, Pipeline& pipeline, Names& names,
                  Canonical& canonical) {
  const std::optional<Node> unnamed = fields.find("output");
  const std::optional<Node> in_place = fields.find("in_place");
  const bool is_in_place = in_place && read_boolean(*in_place);
  if (const auto named = fields.find("outputs")) {
    if (unnamed) unnamed->fail(R"(a spec has either "output" or "outputs"; keep only one)");
    if (is_in_place) in_place->fail(R"(with "outputs", give one of them "overwrites": "input" instead)");
    return read_named_outputs(*named, pipeline, names, canonical);
  }

  Output output = dense_output("output", last, pipeline);
  if (unnamed) {
    if (const auto overwrites = peek(*unnamed, "overwrites"))
      overwrites->fail(
          R"(only one of "outputs" can overwrite an array; name the result with "as", and list it there)");
    const Canonical described = read_output(Fields(*unnamed, array_keys()), output, pipeline, names);
    if (!described.empty()) canonical.add("output", described);
  }
  if (is_in_place) {
    if (pipeline.input.planar != output.planar)
      in_place->fail("in place, the input and the output must both be planar, or neither");
    output.overwrites = kInput;
    canonical.add("in_place", true);
  }
  pipeline.outputs = {output};
}

}  // namespace heddle::spec
