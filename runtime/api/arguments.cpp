// Launch arguments by name, and their matching to a spec.
#include <fmt/core.h>

#include <algorithm>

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

/// Calls `take` with each thing that the spec declares, in order, and the value given for it.
template <class Declared, class Named, class Take>
void match(const Declared& declared, const Named& given, const char* what, Take take) {
  for (const auto& member : given) {
    if (std::ranges::any_of(declared, [&](const auto& item) { return item.name == member.first; })) continue;
    throw Error(ErrorKind::invalid_argument, fmt::format("the spec has no {} '{}'", what, member.first));
  }
  for (const auto& item : declared) {
    const auto place = find_named(given, item.name);
    if (place == given.end()) {
      throw Error(ErrorKind::invalid_argument, fmt::format("{} '{}' is missing", what, item.name));
    }
    take(item, place->second);
  }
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

Arguments& Arguments::operand(std::string_view name, const void* data, const void* imaginary) {
  assign(operands_, name, Planes{data, imaginary});
  return *this;
}

Arguments& Arguments::scalar(std::string_view name, std::complex<double> value) {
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

runtime::Bindings runtime::Access::bindings(const Arguments& arguments, const spec::Pipeline& pipeline) {
  const auto planes = [](const Arguments::Planes& given) {
    return Bindings::Planes{const_cast<void*>(given.real), const_cast<void*>(given.imaginary)};
  };
  Bindings bound{.input = planes(arguments.input_),
                 .output = planes(arguments.output_),
                 .workspace = arguments.workspace_};
  if (pipeline.in_place && bound.input[0] == nullptr) bound.input = bound.output;
  if (pipeline.in_place && bound.output[0] == nullptr) bound.output = bound.input;
  match(pipeline.operands, arguments.operands_, "operand",
        [&](const spec::Array&, const Arguments::Planes& given) { bound.operands.push_back(planes(given)); });
  match(pipeline.scalars, arguments.scalars_, "scalar",
        [&](const spec::Scalar& scalar, std::complex<double> value) {
          if (value.imag() != 0 && !is_complex(scalar.dtype)) {
            throw Error(ErrorKind::invalid_argument,
                        fmt::format("scalar '{}' is {}, and cannot take a complex value", scalar.name,
                                    name_of(scalar.dtype)));
          }
          bound.scalars.push_back(scalar.rounded(value));
        });
  return bound;
}

Arguments runtime::Access::arguments(const spec::Pipeline& pipeline, const Bindings& bound,
                                     const SizeValues& sizes) {
  Arguments arguments;
  arguments.input(bound.input[0], bound.input[1]).output(bound.output[0], bound.output[1]);
  for (size_t i = 0; i < pipeline.operands.size(); ++i)
    arguments.operand(pipeline.operands[i].name, bound.operands[i][0], bound.operands[i][1]);
  for (size_t i = 0; i < pipeline.scalars.size(); ++i)
    arguments.scalar(pipeline.scalars[i].name, bound.scalars[i]);
  for (const auto& [name, value] : sizes) arguments.size(name, value);
  return arguments;
}

}  // namespace heddle
