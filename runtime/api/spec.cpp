// Reading specs, and building them in code.
#include "heddle/spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cache/files.hpp"
#include "generator/rewrite/gradient.hpp"
#include "generator/spec/limits.hpp"
#include "generator/spec/parse.hpp"
#include "generator/support/check.hpp"
#include "runtime/api/access.hpp"

namespace heddle {
namespace {

using Keys = Pipeline::Keys;

Keys joined(Keys first, const Keys& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

SpecValue array(const SpecValue& shape, DType dtype, const Keys& layout) {
  return SpecValue::object(joined({{"shape", shape}, {"dtype", dtype}}, layout));
}

}  // namespace

Spec Spec::from_file(const std::string& path) { return {cache::read_file(path, spec::kMaxSpecBytes), path}; }

Spec Spec::from_text(std::string json) { return {std::move(json), ""}; }

Spec Spec::gradient(const GradientOptions& options) const {
  const spec::Spec parsed = runtime::parse_pipeline(*this, options.sizes);
  return from_text(rewrite::differentiate(parsed, {options.of, options.through}).text);
}

SpecValue::SpecValue(double value)
    : json_(std::isfinite(value) ? fmt::format("{:#}", value) : fmt::format("\"{}\"", value)) {}

SpecValue::SpecValue(const std::string& text) : json_("\"") {
  for (const unsigned char c : text) {
    json_ +=
        c < ' ' || c == '"' || c == '\\' ? fmt::format("\\u{:04x}", c) : std::string(1, static_cast<char>(c));
  }
  json_ += '"';
}

SpecValue::SpecValue(DType dtype) : SpecValue(std::string(name_of(dtype))) {}

SpecValue SpecValue::object(const Members& members) {
  std::string json;
  for (const auto& [key, value] : members) {
    json += fmt::format("{}{}: {}", json.empty() ? "" : ", ", SpecValue(key).json_, value.json_);
  }
  SpecValue value;
  value.json_ = "{" + json + "}";
  return value;
}

Pipeline::Pipeline(const SpecValue& shape, DType dtype, const Keys& layout) {
  set("input", array(shape, dtype, layout));
}

Pipeline& Pipeline::operand(const std::string& name, const SpecValue& shape, DType dtype,
                            const Keys& layout) {
  operands_.emplace_back(name, array(shape, dtype, layout));
  return *this;
}

Pipeline& Pipeline::scalar(const std::string& name, DType dtype) {
  scalars_.emplace_back(name, dtype);
  return *this;
}

Pipeline& Pipeline::op(const std::string& name, const Keys& keys) {
  ops_.push_back(SpecValue::object(joined({{"op", name}}, keys)));
  return *this;
}

Pipeline& Pipeline::output(const Keys& keys) { return set("output", SpecValue::object(keys)); }

Pipeline& Pipeline::output(const std::string& name, const Keys& keys) {
  outputs_.emplace_back(name, SpecValue::object(keys));
  return *this;
}

Pipeline& Pipeline::set(const std::string& key, const SpecValue& value) {
  std::erase_if(top_, [&](const auto& member) { return member.first == key; });
  top_.emplace_back(key, value);
  return *this;
}

Pipeline::operator Spec() const {
  Keys all = top_;
  if (!operands_.empty()) all.emplace_back("operands", SpecValue::object(operands_));
  if (!scalars_.empty()) all.emplace_back("scalars", SpecValue::object(scalars_));
  all.emplace_back("ops", ops_);
  if (!outputs_.empty()) all.emplace_back("outputs", SpecValue::object(outputs_));
  return Spec::from_text(SpecValue::object(all).json());
}

spec::Spec runtime::parse(const Spec& spec, const SizeValues& fixed_sizes) {
  try {
    return spec::parse(spec.text(), fixed_sizes);
  } catch (const Error& error) {
    if (spec.path().empty()) throw;
    throw Error(error.kind(), fmt::format("{}: {}", spec.path(), error.what()));
  }
}

spec::Spec runtime::parse_pipeline(const Spec& spec, const SizeValues& fixed_sizes) {
  spec::Spec parsed = parse(spec, fixed_sizes);
  if (!std::holds_alternative<spec::Pipeline>(parsed.body)) {
    throw Error(
        ErrorKind::invalid_spec,
        fmt::format("'{}' is a device function, which only a kernel of your own can run", parsed.name));
  }
  for (const auto& given : fixed_sizes) {
    if (parsed.fixed_sizes.contains(given.first)) continue;
    refuse(fmt::format("'{}' has no size '{}'", parsed.name, given.first));
  }
  return parsed;
}

}  // namespace heddle
