// The draft gets all of the spec's ops, and then their rules in reverse. Whatever the results turn out not to
// need is left out, so a linear spec's gradient keeps none of those ops.
#include "generator/rewrite/gradient.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "generator/rewrite/restater.hpp"
#include "generator/rewrite/rules/rules.hpp"
#include "generator/spec/graph.hpp"
#include "generator/spec/parse.hpp"
#include "generator/spec/text.hpp"
#include "generator/support/check.hpp"

namespace heddle::rewrite {
namespace {

using spec::ValueId;

/// The position of a name that can have a gradient, among these.
size_t find_name(const std::string& name, const std::vector<spec::Array>& known, std::string_view role) {
  const auto found = std::ranges::find(known, name, &spec::Array::name);
  if (found == known.end()) {
    std::vector<std::string_view> names;
    for (const spec::Array& array : known) names.push_back(array.name);
    refuse(fmt::format("the spec has no {} {}; {}", role, spec::quote(name), spec::suggestion(name, names)));
  }
  if (is_integer(found->dtype))
    refuse(fmt::format("{} is {}, and integers have no gradient", spec::quote(name), name_of(found->dtype)));
  return found - known.begin();
}

GradientRequest completed(GradientRequest request, const spec::Pipeline& pipeline) {
  if (request.of.empty()) request.of = {"input"};
  if (request.through.empty()) {
    for (const spec::Output& output : pipeline.outputs) {
      if (!is_integer(output.dtype) || pipeline.outputs.size() == 1) request.through.push_back(output.name);
    }
  }
  if (request.through.empty()) refuse("all outputs are integers, and integers have no gradient");
  for (const auto& names : {request.of, request.through}) {
    for (const std::string& name : names) {
      if (std::ranges::count(names, name) > 1) refuse(spec::quote(name) + " is listed twice");
    }
  }
  return request;
}

class Differentiator {
 public:
  Differentiator(const spec::Spec& spec, const GradientRequest& request)
      : name_(spec.name),
        pipeline_(std::get<spec::Pipeline>(spec.body)),
        request_(completed(request, pipeline_)),
        restater_(spec, draft_),
        parts_(pipeline_.value_count() + pipeline_.scalars.size()) {
    for (ValueId array = 0; array < pipeline_.array_count(); ++array)
      sources_.push_back(pipeline_.array(array));
    for (const spec::Scalar& scalar : pipeline_.scalars) sources_.push_back({scalar.name, {}, scalar.dtype});
  }

  Gradient differentiate() {
    add_forward_ops();
    std::vector<size_t> wanted;
    for (const std::string& name : request_.of) {
      wanted.push_back(find_name(name, sources_, "input, operand or scalar"));
      gradient_.results.push_back(draft_.claim("grad_" + name));
    }
    const Value first_seed = add_seeds();
    for (ValueId value = pipeline_.value_count(); value-- > pipeline_.array_count();) visit(value);
    Json outputs;
    std::vector<Value> results;
    for (const size_t source : wanted) results.push_back(result_for(source, first_seed));
    for (size_t k = 0; k < wanted.size(); ++k) {
      const DType dtype = sources_[wanted[k]].dtype;
      // Two results may be one value, which then has the name of the first.
      const size_t same = std::ranges::find(results, results[k].name(), &Value::name) - results.begin();
      draft_.publish(same < k ? gradient_.results[same] : results[k].name(), gradient_.results[k], dtype);
      outputs[gradient_.results[k]] = {{"dtype", name_of(dtype)}};
    }
    gradient_.text = to_text(assemble(outputs));
    if (wanted.size() == 1) gradient_.results = {"output"};
    return gradient_;
  }

 private:
  /// The draft's own input is a seed, so the spec's gets another name.
  void add_forward_ops() {
    gradient_.primal = draft_.claim("primal");
    for (ValueId id = 0; id < pipeline_.value_count(); ++id) {
      std::string name = gradient_.primal;
      if (!pipeline_.is_array(id)) {
        const spec::Op& op = pipeline_.op_of(id);
        name = restater_.add(op, values_[op.arguments.front()], restater_.restate(op, arguments_of(op)));
      } else if (id != spec::kInput) {
        name = pipeline_.array(id).name;
      }
      values_.emplace_back(draft_, name, pipeline_.shape_of(id),
                           spec::number_kind_of(pipeline_.dtype_of(id)));
    }
  }

  [[nodiscard]] std::vector<Value> arguments_of(const spec::Op& op) const {
    std::vector<Value> arguments;
    for (const ValueId argument : op.arguments) arguments.push_back(values_[argument]);
    return arguments;
  }

  [[nodiscard]] Value in_convention(Value value) const {
    return request_.conjugates ? value.map(conj(value.x())) : value;
  }

  Value add_seeds() {
    const std::vector<spec::Array> outputs(pipeline_.outputs.begin(), pipeline_.outputs.end());
    std::vector<Value> seeds;
    for (const std::string& name : request_.through) {
      const spec::Output& output = pipeline_.outputs[find_name(name, outputs, "output")];
      gradient_.seeds.push_back(seeds.empty() ? "input" : draft_.claim("seed_" + name));
      seeds.emplace_back(draft_, gradient_.seeds.back(), output.shape, spec::number_kind_of(output.dtype));
      seed_arrays_[gradient_.seeds.back()] = json_of(output.shape, output.dtype);
      add_part(output.value, in_convention(seeds.back()));
    }
    return seeds.front();
  }

  void add_part(ValueId value, Value part) {
    if (!is_integer(pipeline_.dtype_of(value)) && element_count(pipeline_.shape_of(value)) != 0)
      parts_[value].push_back(std::move(part));
  }

  std::optional<Value> take_sum(size_t number) {
    std::vector<Value> parts = std::exchange(parts_[number], {});
    if (parts.empty()) return std::nullopt;
    return parts.back().add({parts.begin(), parts.end() - 1});
  }

  void visit(ValueId value) {
    const spec::Op& own = pipeline_.op_of(value);
    const Forward op{pipeline_, own, restater_.written(own), arguments_of(own), values_[value]};
    const std::vector<ValueId>& arguments = op.op.arguments;
    if (const auto* pick = std::get_if<spec::Pick>(&op.op.action)) return visit_picks(value, *pick);
    std::optional<Value> g = take_sum(value);
    if (!g) return;
    std::visit(Overloaded{[](const spec::Pick&) {},
                          [&](const spec::Map& map) { add_parts(arguments, pull_back(map, op, *g)); },
                          [&](const spec::Concatenate& joined) {
                            Size start = 0;
                            for (const ValueId argument : arguments) {
                              const Size& extent = pipeline_.shape_of(argument)[joined.axis];
                              add_part(argument, Value(*g).slice(joined.axis, start, extent));
                              start = start + extent;
                            }
                          },
                          [&](const auto& action) {
                            if (element_count(op.shape()) == 0) return;
                            pull_back(action, op, *g);
                            add_part(arguments.front(), *g);
                          }},
               op.op.action);
  }

  void add_parts(const std::vector<ValueId>& arguments, const std::multimap<size_t, Value>& parts) {
    for (const auto& [k, part] : parts) {
      k < arguments.size() ? add_part(arguments[k], part)
                           : parts_[pipeline_.value_count() + k - arguments.size()].push_back(part);
    }
  }

  /// The slices of an `unstack` are stacked again together, when the last of them is reached.
  void visit_picks(ValueId last, const spec::Pick& pick) {
    const spec::Op& op = pipeline_.op_of(last);
    std::vector<Formula> slices(pipeline_.shape_of(op.arguments.front())[pick.axis].constant(), 0);
    std::optional<Value> any;
    for (ValueId value = last; !pipeline_.is_array(value) && pipeline_.op_of(value).position == op.position;
         --value) {
      const std::optional<Value> g = take_sum(value);
      if (!g) continue;
      slices[std::get<spec::Pick>(pipeline_.op_of(value).action).index] = any ? g->by_name() : g->x();
      if (!any) any = g;
    }
    if (any) add_part(op.arguments.front(), any->stack(slices, pick.axis));
  }

  Value result_for(size_t source, const Value& any) {
    const bool is_array = pipeline_.is_array(static_cast<ValueId>(source));
    const std::optional<Value> sum = take_sum(source + (is_array ? 0 : pipeline_.ops.size()));
    gradient_.are_reached.push_back(sum || element_count(sources_[source].shape) == 0);
    return sum ? in_convention(*sum) : any.zeros(sources_[source].shape);
  }

  [[nodiscard]] std::string description(const std::set<std::string>& reads) const {
    std::string text =
        fmt::format("The gradient of {} with respect to {}.", name_, fmt::join(request_.of, ", "));
    for (size_t k = 0; k < gradient_.seeds.size(); ++k) {
      if (k == 0 || reads.contains(gradient_.seeds[k]))
        text += fmt::format(" '{}' is the gradient of its '{}'.", gradient_.seeds[k], request_.through[k]);
    }
    return text +
           (reads.contains(gradient_.primal) ? fmt::format(" '{}' is its 'input'.", gradient_.primal) : "");
  }

  [[nodiscard]] Json assemble(const Json& outputs) const {
    const Draft::Finished finished = draft_.finish(outputs.size() > 1);
    const Json& written = restater_.written();
    Json spec{{"name", name_ + "_gradient"},
              {"description", description(finished.reads)},
              {"input", seed_arrays_["input"]}};
    for (const std::string& seed : std::span(gradient_.seeds).subspan(1)) {
      if (finished.reads.contains(seed)) spec["operands"][seed] = seed_arrays_[seed];
    }
    for (ValueId array = 0; array < pipeline_.array_count(); ++array) {
      const std::string& name = values_[array].name();
      if (!finished.reads.contains(name)) continue;
      if (const spec::Output* output = spec::overwriter_of(pipeline_, array)) {
        refuse(
            fmt::format("the gradient needs {}, which the output {} overwrites; write that output elsewhere",
                        spec::quote(sources_[array].name), spec::quote(output->name)));
      }
      spec["operands"][name] = array == spec::kInput ? written["input"] : written["operands"][name];
    }
    restater_.copy_scalars(spec, finished.reads);
    restater_.copy_options(spec);
    spec["ops"] = finished.ops;
    spec[outputs.size() > 1 ? "outputs" : "output"] = outputs.size() > 1 ? outputs : outputs.front();
    return spec;
  }

  std::string name_;
  const spec::Pipeline& pipeline_;
  GradientRequest request_;
  Draft draft_;
  Restater restater_;
  std::vector<Value> values_;         ///< The spec's own.
  std::vector<spec::Array> sources_;  ///< The arrays, and then the scalars as arrays of rank 0.
  /// What has been added to the gradient of each value, and then of each scalar.
  std::vector<std::vector<Value>> parts_;
  Json seed_arrays_;
  Gradient gradient_;
};

}  // namespace

Gradient differentiate(const spec::Spec& spec, const GradientRequest& request) {
  if (!std::holds_alternative<spec::Pipeline>(spec.body))
    refuse(fmt::format("'{}' is a device function, and only a pipeline has a gradient", spec.name));
  Gradient gradient = Differentiator(spec, request).differentiate();
  // A gradient may pass a limit that its spec keeps to, or need a size fixed that the spec leaves open.
  try {
    spec::parse(gradient.text);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("in the gradient of '{}', {}", spec.name, error.what()));
  }
  return gradient;
}

}  // namespace heddle::rewrite
