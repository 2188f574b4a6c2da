#include "tools/cli/options.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <optional>
#include <set>

#include "generator/spec/limits.hpp"
#include "generator/spec/parse.hpp"
#include "runtime/gpu/device.hpp"
#include "tools/cli/files.hpp"

namespace heddle::cli {
namespace {

/// Takes a number off the front of `text`.
template <class Number>
std::optional<Number> take_number(std::string_view& text) {
  Number value{};
  const auto [end, failure] =
      std::from_chars(text.data() + text.starts_with('+'), text.data() + text.size(), value);
  if (failure != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

std::optional<std::complex<double>> read_complex(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  const auto first = take_number<double>(text);
  if (!first) return std::nullopt;
  if (text.empty()) return *first;
  if (text == "j") return std::complex(0.0, *first);
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  const auto second = take_number<double>(text);
  if (!second || text != "j") return std::nullopt;
  return std::complex(*first, *second);
}

template <class Read>
auto naming_file(const std::string& name, Read read) {
  try {
    return read();
  } catch (const spec::SizesMustBeFixed& error) {
    throw spec::SizesMustBeFixed(name + ": " + error.what(), error.names());
  } catch (const Error& error) {
    throw Error(error.kind(), name + ": " + error.what());
  }
}

}  // namespace

std::optional<int64_t> read_integer(std::string_view text) {
  std::string_view rest = text;
  if (const auto value = take_number<int64_t>(rest); value && rest.empty()) return value;
  const auto real = take_number<double>(text);
  if (!real || !text.empty() || *real != std::trunc(*real) || std::abs(*real) >= 0x1p53) return std::nullopt;
  return static_cast<int64_t>(*real);
}

Option spec_option(std::string& path) {
  return {"SPEC", "", "A spec file, or - for standard input", &path, true};
}

Option set_option(std::vector<std::string>& assignments) {
  return {"--set", "NAME=VALUE", "Gives a size or a scalar", &assignments};
}

Option arch_option(std::string& arch) {
  return {"--arch", "sm_XX", "The target; by default the GPU present, or else sm_90", &arch};
}

Target choose_target(const std::string& arch) {
  if (!arch.empty()) return Target::parse(arch);
  return runtime::has_gpu() ? runtime::Device::current()->target() : Target::for_arch(kDefaultArch);
}

ContextOptions context_options(const Console& console) {
  return {.log = [&console](std::string_view notice) { console.message(notice); }};
}

SizeValues launch_sizes(const spec::Spec& spec, const SizeValues& known) {
  SizeValues sizes;
  const auto* pipeline = std::get_if<spec::Pipeline>(&spec.body);
  if (pipeline == nullptr) return sizes;
  for (const std::string& name : pipeline->launch_sizes) {
    if (!known.contains(name))
      refuse(fmt::format("size '{0}' is missing: give it with --set {0}=VALUE", name));
    sizes.insert(*known.find(name));
  }
  return sizes;
}

Settings::Settings(const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos)
      refuse(fmt::format("--set {}: expected NAME=VALUE", assignment));
    const std::string name = assignment.substr(0, equals);
    const std::string value = assignment.substr(equals + 1);
    if (!read_complex(value))
      refuse(fmt::format("--set {}: expected a number, such as 64, 0.5 or 1+2j", assignment));
    if (!values_.emplace(name, value).second) refuse(fmt::format("--set gives '{}' twice", name));
  }
}

SizeValues Settings::integers() const {
  SizeValues integers;
  for (const auto& [name, text] : values_) {
    if (const auto value = read_integer(text)) integers[name] = *value;
  }
  return integers;
}

ScalarValue Settings::scalar(const spec::Scalar& scalar) const {
  const auto given = values_.find(scalar.name);
  if (given == values_.end())
    refuse(fmt::format("scalar '{0}' is missing: give it with --set {0}=VALUE", scalar.name));
  const std::complex<double> value = *read_complex(given->second);
  const std::optional<int64_t> integer =
      is_integer(scalar.dtype) ? read_integer(given->second) : std::nullopt;
  if (is_integer(scalar.dtype) ? !integer : value.imag() != 0 && !is_complex(scalar.dtype)) {
    refuse(fmt::format("scalar '{}' is {}, so it cannot be {}", scalar.name, name_of(scalar.dtype),
                       given->second));
  }
  return integer ? static_cast<long double>(*integer) : scalar.converted(value);
}

void Settings::check_against(const std::vector<spec::Spec>& specs) const {
  std::set<std::string> sizes;
  std::set<std::string> names;
  for (const spec::Spec& spec : specs) {
    for (const auto& fixed : spec.fixed_sizes) sizes.insert(fixed.first);
    if (const auto* pipeline = std::get_if<spec::Pipeline>(&spec.body)) {
      sizes.insert(pipeline->launch_sizes.begin(), pipeline->launch_sizes.end());
      for (const spec::Scalar& scalar : pipeline->scalars) names.insert(scalar.name);
    }
  }
  names.insert(sizes.begin(), sizes.end());
  for (const auto& [name, value] : values_) {
    if (sizes.contains(name) && !read_integer(value)) {
      refuse(fmt::format("--set {}={}: a size must be a 64-bit integer", name, value));
    }
    if (names.contains(name)) continue;
    std::string known;
    for (const std::string& other : names) known += (known.empty() ? "; it has " : ", ") + other;
    refuse(fmt::format("--set {}={}: the spec has no size or scalar of that name{}", name, value, known));
  }
}

SpecFile::SpecFile(const std::string& path, const Console& console)
    : name_(path == "-" ? "standard input" : path),
      text_(read_file(path, console, spec::kMaxSpecBytes + 1)) {}  // One more, for the parser to refuse.

spec::Spec SpecFile::parse(const SizeValues& fixed_sizes) const {
  return naming_file(name_, [&] { return spec::parse(text_, fixed_sizes); });
}

std::vector<spec::Array> SpecFile::sources() const {
  return naming_file(name_, [&] { return spec::parse_sources(text_); });
}

spec::Spec SpecFile::parse(const Settings& settings) const {
  spec::Spec spec = parse(settings.integers());
  settings.check_against({spec});
  return spec;
}

spec::Spec SpecFile::parse_leaving_sizes(const SizeValues& known, SizeValues fixed) const {
  while (true) {
    try {
      return parse(fixed);
    } catch (const spec::SizesMustBeFixed& refusal) {
      const std::size_t before = fixed.size();
      for (const std::string& name : refusal.names()) {
        if (known.contains(name)) fixed.emplace(name, known.at(name));
      }
      if (fixed.size() == before) return parse(known);
    } catch (const Error&) {
      return parse(known);
    }
  }
}

}  // namespace heddle::cli
