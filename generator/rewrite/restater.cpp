#include "generator/rewrite/restater.hpp"

#include <utility>

#include "generator/spec/limits.hpp"

namespace heddle::rewrite {
namespace {

void restate_expressions(const spec::Map& map, const std::vector<Formula>& values,
                         const std::vector<spec::Scalar>& scalars, const AxisFormulas& axes,
                         Restated& restated) {
  const auto visit = [&](const spec::Expression& node, const std::vector<Formula>& arguments) {
    if (node.kind == Formula::Kind::coordinate || node.kind == Formula::Kind::extent)
      return axes(node.kind, node.index);
    return formula_of(node, arguments, values, scalars);
  };
  Json texts = Json::array();
  for (const spec::Expression& expression : map.expressions) {
    auto formula = spec::fold<Formula>(expression, visit);
    if (formula.text.size() > spec::kMaxExpressionLength) std::erase(formula.text, ' ');
    texts.push_back(formula.text);
    restated.reads.merge(formula.reads);
  }
  restated.op["expr"] = map.axis ? texts : texts.front();
}

}  // namespace

Restater::Restater(const spec::Spec& spec, Draft& draft)
    : pipeline_(std::get<spec::Pipeline>(spec.body)), written_(Json::parse(spec.canonical)), draft_(draft) {
  for (const std::string& name : pipeline_.launch_sizes) draft.reserve(name);
  for (const spec::Array& operand : pipeline_.operands) draft.reserve(operand.name);
  for (const spec::Scalar& scalar : pipeline_.scalars) draft.reserve(scalar.name);
  for (const Json& op : written_["ops"]) {
    for (const Json& label : op.value("as", Json::array())) draft.reserve(label.get<std::string>());
  }
}

const Json& Restater::written(const spec::Op& op) const {
  return op.position == spec::Op::kImplied ? implied_cast_ : written_["ops"][op.position];
}

void Restater::copy_options(Json& spec) const {
  for (const char* key : {"precision", "workspace_limit"}) {
    if (written_.contains(key)) spec[key] = written_[key];
  }
}

void Restater::copy_scalars(Json& spec, const std::set<std::string>& reads) const {
  for (const spec::Scalar& scalar : pipeline_.scalars) {
    if (reads.contains(scalar.name)) spec["scalars"][scalar.name] = name_of(scalar.dtype);
  }
}

Restated Restater::restate(const spec::Op& op, const std::vector<Value>& arguments,
                           const AxisFormulas& axes) const {
  std::vector<std::string> others;
  std::vector<Formula> values{arguments.front().x()};
  for (const Value& argument : std::span(arguments).subspan(1)) {
    others.push_back(argument.name());
    values.push_back(argument.by_name());
  }
  Restated restated{written(op), {others.begin(), others.end()}};
  Json& copy = restated.op;
  copy.erase("from");
  if (const std::string& key = op.argument_key; !key.empty())
    copy[key] = copy[key].is_array() ? Json(others) : Json(others.front());
  if (const auto* map = std::get_if<spec::Map>(&op.action))
    restate_expressions(*map, values, pipeline_.scalars, axes, restated);
  if (op.position == spec::Op::kImplied) copy["dtype"] = name_of(op.dtype);
  // How far a slice is clamped depends on what its spec's arrays prove, and the formulas must not change.
  if (const auto* slice = std::get_if<spec::Slice>(&op.action);
      slice && !op.shape[slice->axis].is_constant()) {
    copy.erase("stop");
    copy.update({{"start", json_of(slice->start)}, {"length", json_of(op.shape[slice->axis])}});
  }
  return restated;
}

std::string Restater::add(const spec::Op& op, const Value& from, const Restated& restated) {
  const bool is_further_slice =
      std::exchange(last_position_, op.position) == op.position && op.position != spec::Op::kImplied;
  if (is_further_slice) return op.label;
  const std::string first = draft_.add(from.name(), restated.op, restated.reads, "v");
  return op.label.empty() ? first : op.label;
}

}  // namespace heddle::rewrite
