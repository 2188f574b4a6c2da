// Reads a pipeline: its arrays and scalars, then the working precision, then the ops, and last the outputs.
#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/arrays.hpp"
#include "generator/spec/graph.hpp"
#include "generator/spec/kinds.hpp"
#include "generator/spec/limits.hpp"
#include "generator/spec/ops.hpp"
#include "generator/spec/outputs.hpp"

namespace heddle::spec {
namespace {

std::vector<Array> read_operands(const std::optional<Node>& node, Names& names, Canonical& parent) {
  const std::vector<Node> keys = sorted_keys(node);
  if (keys.size() > kMaxOperands) {
    node->fail(fmt::format("{} operands are above the limit of {} operands", keys.size(), kMaxOperands));
  }
  std::vector<Array> operands;
  Canonical canonical;
  for (const Node& key : keys) {
    names.define_operand(key, 1 + static_cast<int>(operands.size()));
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
    const DType dtype = read_dtype(
        key.value(), {DType::int64, DType::float32, DType::float64, DType::complex64, DType::complex128});
    scalars.push_back({std::string(key.text()), dtype});
    canonical.add(key.text(), dtype);
  }
  if (!canonical.empty()) parent.add("scalars", canonical);
  return scalars;
}

/// `others` are the ops and the outputs, which are not read yet but may name a type.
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

}  // namespace

std::vector<Array> read_sources(const Fields& fields, Names& names, Canonical& canonical) {
  const Array input = read_source("input", fields.at("input"), names, canonical);
  std::vector<Array> sources = read_operands(fields.find("operands"), names, canonical);
  sources.insert(sources.begin(), input);
  return sources;
}

Pipeline read_pipeline(const Fields& fields, Names& names, Canonical& canonical) {
  const std::optional<Node> op_list = fields.find("ops");
  const std::vector<Node> ops = op_list ? read_op_list(*op_list) : std::vector<Node>();

  Pipeline pipeline;
  const std::vector<Array> sources = read_sources(fields, names, canonical);
  pipeline.input = sources.front();
  pipeline.operands.assign(sources.begin() + 1, sources.end());
  pipeline.scalars = read_scalars(fields.find("scalars"), names, canonical);

  std::vector<Node> typed = ops;
  if (const auto output = fields.find("output")) typed.push_back(*output);
  for (const Node& key : sorted_keys(fields.find("outputs"))) typed.push_back(key.value());
  const std::optional<Node> precision = fields.find("precision");
  pipeline.precision = precision ? read_dtype(*precision, {DType::float32, DType::float64})
                                 : default_precision(pipeline, typed);
  canonical.add("precision", pipeline.precision);
  if (const auto limit = fields.find("workspace_limit"))
    pipeline.workspace_limit = read_integer(*limit, {.least = 0});
  if (pipeline.workspace_limit != kDefaultWorkspaceLimit)
    canonical.add("workspace_limit", pipeline.workspace_limit);

  const ValueId last = read_ops(ops, pipeline, names, canonical);
  read_outputs(fields, last, pipeline, names, canonical);
  drop_unneeded_ops(pipeline);
  pipeline.launch_sizes = names.left_to_launch();
  pipeline.conditions = names.conditions();
  return pipeline;
}

}  // namespace heddle::spec
