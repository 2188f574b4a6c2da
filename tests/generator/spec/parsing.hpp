// Shorthand for the tests of the spec parser. Specs are written with ' for ", to keep them readable.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "generator/spec/parse.hpp"

namespace heddle::spec::test {

inline std::string json(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return text;
}

inline std::string repeated(const std::string& text, int count, const std::string& separator = "") {
  std::string all;
  for (int i = 0; i < count; ++i) all.append(i == 0 ? "" : separator).append(text);
  return all;
}

/// A pipeline of `ops` on an input of that shape and type. `rest` holds more top-level members.
inline std::string chain(const std::string& shape, const std::string& dtype, const std::string& ops,
                         const std::string& rest = "") {
  return json("{'input': {'shape': " + shape + ", 'dtype': '" + dtype + "'}, 'ops': [" + ops + "], " + rest +
              "}");
}

/// Also checks that the canonical form is a fixed point.
inline Spec accepted(const std::string& text, const SizeValues& sizes = {}) {
  Spec spec = parse(text, sizes);
  CHECK(parse(spec.canonical).canonical == spec.canonical);
  return spec;
}

inline Pipeline pipeline_of(const std::string& text, const SizeValues& sizes = {}) {
  return std::get<Pipeline>(accepted(text, sizes).body);
}

template <class Action>
Action action_of(const std::string& text) {
  return std::get<Action>(pipeline_of(text).ops.at(0).action);
}

/// As in `[batch, 4] float32`.
inline std::string result_of(const std::string& text, const SizeValues& sizes = {}) {
  const Output output = pipeline_of(text, sizes).outputs.front();
  return to_string(output.shape) + " " + std::string(name_of(output.dtype));
}

inline std::string refusal_of(const std::string& text, const SizeValues& sizes = {}) {
  try {
    parse(text, sizes);
  } catch (const Error& error) {
    CHECK(error.kind() == ErrorKind::invalid_spec);
    return error.what();
  }
  return "accepted";
}

inline void check_refused(const std::string& text, const std::string& place, const std::string& cause,
                          const SizeValues& sizes = {}) {
  const std::string message = refusal_of(text, sizes);
  INFO(text.substr(0, 300), "\ngave: ", message, "\nexpected: ", place, " ... ", cause);
  CHECK(message.starts_with(place));
  CHECK(message.find(cause) != std::string::npos);
}

}  // namespace heddle::spec::test
