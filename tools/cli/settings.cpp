#include "tools/cli/settings.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <set>

#include "generator/support/check.hpp"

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

}  // namespace

std::optional<int64_t> read_integer(std::string_view text) {
  std::string_view rest = text;
  if (const auto value = take_number<int64_t>(rest); value && rest.empty()) return value;
  const auto real = take_number<double>(text);
  if (!real || !text.empty() || *real != std::trunc(*real) || std::abs(*real) >= 0x1p53) return std::nullopt;
  return static_cast<int64_t>(*real);
}

std::vector<std::string> split_at_commas(std::string_view list) {
  std::vector<std::string> items(1);
  for (const char c : list) {
    if (c == ',') {
      items.emplace_back();
    } else if (c != ' ' || !items.back().empty()) {
      items.back() += c;
    }
  }
  for (std::string& item : items) item.erase(item.find_last_not_of(' ') + 1);
  return items;
}

std::pair<std::string, std::string> read_assignment(std::string_view option, const std::string& text,
                                                    std::string_view value_form) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos)
    refuse(fmt::format("{} {}: expected NAME={}", option, text, value_form));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Settings::Settings(const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const auto [name, value] = read_assignment("--set", assignment, "VALUE");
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

}  // namespace heddle::cli
