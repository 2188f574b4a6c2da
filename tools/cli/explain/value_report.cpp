#include "generator/spec/graph.hpp"
#include "tools/cli/explain/report.hpp"

namespace heddle::explain {
namespace {

/// A cast that an output asks for has no name of its own, and goes by that of its argument.
std::string name_of_value(const spec::Pipeline& pipeline, spec::ValueId value) {
  if (pipeline.is_array(value)) return pipeline.array(value).name;
  const spec::Op& op = pipeline.op_of(value);
  if (op.position == spec::Op::kImplied) return name_of_value(pipeline, op.arguments.front());
  return op.label.empty() ? std::to_string(op.position) : op.label;
}

}  // namespace

void report_values(const spec::Pipeline& pipeline, Report& report) {
  const auto extents = [&](const Shape& shape) { return reference::evaluate(shape, report.sizes); };
  report.input = {"input", extents(pipeline.input.shape), pipeline.input.dtype};
  for (const spec::Array& operand : pipeline.operands)
    report.operands.push_back({operand.name, extents(operand.shape), operand.dtype});
  report.is_chain = spec::is_chain(pipeline) && !pipeline.has_named_outputs;
  for (const spec::Op& op : pipeline.ops) {
    const bool has_moved = op.position != spec::Op::kImplied && op.position != std::ssize(report.ops);
    report.is_chain = report.is_chain && !has_moved;
    report.ops.push_back({op.name, extents(op.shape), op.dtype, op.position, op.label});
    for (const spec::ValueId argument : op.arguments)
      report.ops.back().reads.push_back(name_of_value(pipeline, argument));
    if (const auto* transform = std::get_if<spec::Transform>(&op.action))
      report.ops.back().lengths = transform->lengths;
  }
  for (const spec::Output& output : pipeline.outputs) {
    report.outputs.push_back({output.name, extents(output.shape), output.dtype,
                              name_of_value(pipeline, output.value),
                              output.overwrites ? pipeline.array(*output.overwrites).name : ""});
  }
}

}  // namespace heddle::explain
