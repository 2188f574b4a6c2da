// Launch arguments by name, and their matching to a spec.
#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/graph.hpp"
#include "generator/spec/text.hpp"
#include "generator/support/check.hpp"
#include "heddle/error.hpp"
#include "runtime/api/access.hpp"

namespace heddle {
namespace {

template <class Named>
auto find_named(Named& named, std::string_view name) {
  return std::ranges::find_if(named, [&](const auto& member) { return member.first == name; });
}

template <class Named, class Value>
void assign(Named& named, std::string_view name, const Value& value) {
  if (const auto place = find_named(named, name); place != named.end()) {
    place->second = value;
  } else {
    named.emplace_back(name, value);
  }
}

template <class Declared, class Named>
void refuse_unknown(const Declared& declared, const Named& given, const char* what) {
  for (const auto& member : given) {
    if (std::ranges::any_of(declared, [&](const auto& item) { return item.name == member.first; })) continue;
    refuse(fmt::format("the spec has no {} '{}'", what, member.first));
  }
}

[[noreturn]] void refuse_missing(const char* what, const std::string& name) {
  refuse(fmt::format("{} '{}' is missing", what, name));
}

/// Calls `take` with each thing that the spec declares, in order, and the value given for it.
template <class Declared, class Named, class Take>
void match(const Declared& declared, const Named& given, const char* what, Take take) {
  refuse_unknown(declared, given, what);
  for (const auto& item : declared) {
    const auto place = find_named(given, item.name);
    if (place == given.end()) refuse_missing(what, item.name);
    take(item, place->second);
  }
}

std::string quoted_outputs(const spec::Pipeline& pipeline) {
  std::vector<std::string> names;
  for (const spec::Output& output : pipeline.outputs) names.push_back("'" + output.name + "'");
  return spec::listed(spec::Words(names.begin(), names.end()), "and");
}

}  // namespace

Arguments& Arguments::input(const void* data, const void* imaginary) {
  input_ = {data, imaginary};
  return *this;
}

Arguments& Arguments::output(void* data, void* imaginary) {
  output_ = {data, imaginary};
  return *this;
}

Arguments& Arguments::output(std::string_view name, void* data, void* imaginary) {
  if (name == "output") return output(data, imaginary);
  assign(outputs_, name, Planes{data, imaginary});
  return *this;
}

Arguments& Arguments::operand(std::string_view name, const void* data, const void* imaginary) {
  assign(operands_, name, Planes{data, imaginary});
  return *this;
}

Arguments& Arguments::scalar(std::string_view name, std::complex<double> value) {
  return exact_scalar(name, value);
}

Arguments& Arguments::exact_scalar(std::string_view name, std::complex<long double> value) {
  assign(scalars_, name, value);
  return *this;
}

Arguments& Arguments::size(std::string_view name, std::int64_t value) {
  assign(sizes_, name, value);
  return *this;
}

Arguments& Arguments::workspace(void* data, std::size_t bytes) {
  workspace_ = data;
  workspace_bytes_ = bytes;
  return *this;
}

size_t runtime::output_index(const spec::Pipeline& pipeline, std::string_view name) {
  const auto found = std::ranges::find(pipeline.outputs, name, &spec::Output::name);
  if (found != pipeline.outputs.end()) return found - pipeline.outputs.begin();
  refuse(fmt::format("the spec has no output '{}', only {}", name, quoted_outputs(pipeline)));
}

void runtime::require_one_output(const spec::Pipeline& pipeline) {
  if (pipeline.outputs.size() == 1) return;
  refuse(fmt::format("the spec has the outputs {}, so say by name which is meant", quoted_outputs(pipeline)));
}

runtime::Bindings runtime::Access::bindings(const Arguments& arguments, const spec::Pipeline& pipeline) {
  const auto planes = [](const Arguments::Planes& given) {
    return Bindings::Planes{const_cast<void*>(given.real), const_cast<void*>(given.imaginary)};
  };
  Bindings bound{.input = planes(arguments.input_),
                 .outputs = std::vector<Bindings::Planes>(pipeline.outputs.size()),
                 .operands = std::vector<Bindings::Planes>(pipeline.operands.size()),
                 .workspace = arguments.workspace_};
  if (arguments.output_.real != nullptr) require_one_output(pipeline);
  bound.outputs.front() = planes(arguments.output_);
  for (const auto& [name, given] : arguments.outputs_)
    bound.outputs[output_index(pipeline, name)] = planes(given);

  refuse_unknown(pipeline.operands, arguments.operands_, "operand");
  for (spec::ValueId value = 1; value < pipeline.array_count(); ++value) {
    const std::string& name = pipeline.array(value).name;
    if (const auto given = find_named(arguments.operands_, name); given != arguments.operands_.end()) {
      bound.array(value) = planes(given->second);
    } else if (spec::overwriter_of(pipeline, value) == nullptr && spec::needed_values(pipeline)[value]) {
      refuse_missing("operand", name);
    }
  }
  for (size_t k = 0; k < pipeline.outputs.size(); ++k) {
    const spec::Output& output = pipeline.outputs[k];
    if (output.overwrites) {
      Bindings::Planes& array = bound.array(*output.overwrites);
      if (array[0] == nullptr) array = bound.outputs[k];
      if (bound.outputs[k][0] == nullptr) bound.outputs[k] = array;
    } else if (pipeline.outputs.size() > 1 &&
               find_named(arguments.outputs_, output.name) == arguments.outputs_.end()) {
      refuse_missing("output", output.name);
    }
  }
  match(pipeline.scalars, arguments.scalars_, "scalar", [&](const spec::Scalar& scalar, ScalarValue value) {
    bound.scalars.push_back(scalar.converted(value));
  });
  return bound;
}

Arguments runtime::Access::arguments(const spec::Pipeline& pipeline, const Bindings& bound,
                                     const SizeValues& sizes) {
  Arguments arguments;
  arguments.input(bound.input[0], bound.input[1]);
  for (size_t i = 0; i < pipeline.outputs.size(); ++i)
    arguments.output(pipeline.outputs[i].name, bound.outputs[i][0], bound.outputs[i][1]);
  for (size_t i = 0; i < pipeline.operands.size(); ++i)
    arguments.operand(pipeline.operands[i].name, bound.operands[i][0], bound.operands[i][1]);
  for (size_t i = 0; i < pipeline.scalars.size(); ++i)
    arguments.exact_scalar(pipeline.scalars[i].name, bound.scalars[i]);
  for (const auto& [name, value] : sizes) arguments.size(name, value);
  return arguments;
}

}  // namespace heddle
