#include "generator/spec/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "generator/spec/limits.hpp"

namespace heddle::spec {
namespace {

using Type = Node::Type;

struct Synonym {
  std::string_view written;
  std::string_view meant;
};

constexpr Synonym kKeySynonyms[] = {
    {"axis", "axes"}, {"dim", "axes"}, {"dims", "axes"},    {"axes", "axis"},        {"dim", "axis"},
    {"dims", "axis"}, {"s", "n"},      {"shifts", "shift"}, {"keepdim", "keepdims"}, {"reduction", "fn"}};

/// The names of C, CUDA and PyTorch, and short forms, whose digits count bits. Spaces separate them.
constexpr Synonym kDTypeSynonyms[] = {
    {"i8", "int8"},
    {"u8 uchar", "uint8"},
    {"i16 short", "int16"},
    {"u16 ushort", "uint16"},
    {"i32", "int32"},
    {"u32", "uint32"},
    {"i64", "int64"},
    {"u64", "uint64"},
    {"f16 fp16 half __half", "float16"},
    {"bf16 __nv_bfloat16", "bfloat16"},
    {"f32 fp32 float single", "float32"},
    {"f64 fp64 double", "float64"},
    {"c64 float2 cfloat csingle cucomplex cufloatcomplex cufftcomplex", "complex64"},
    {"c128 double2 cdouble cudoublecomplex cufftdoublecomplex", "complex128"},
    {"bool_ boolean", "bool"},
    {"c32 chalf", "complex32"},
    {"e4m3 __nv_fp8_e4m3", "float8_e4m3fn"},
    {"e5m2 __nv_fp8_e5m2", "float8_e5m2"}};
static_assert(std::size(kDTypeSynonyms) == kDTypes.size());

/// Names whose width differs between languages.
constexpr Synonym kAmbiguousDTypes[] = {{"complex", "complex64 or complex128"},
                                        {"real", "float32 or float64"},
                                        {"float8", "float8_e4m3fn or float8_e5m2"},
                                        {"fp8", "float8_e4m3fn or float8_e5m2"},
                                        {"int", "int32 or int64"},
                                        {"integer", "int32 or int64"},
                                        {"long", "int32 or int64"},
                                        {"uint", "uint32 or uint64"},
                                        {"byte", "int8 or uint8"},
                                        {"char", "int8 or uint8"}};

/// Which of `keys` a written key stands for.
std::string_view resolve(const Node& key, const Words& keys) {
  const auto known = [&](std::string_view word) { return std::ranges::find(keys, word) != keys.end(); };
  if (known(key.text())) return key.text();
  Words spellings = keys;
  for (const Synonym& synonym : kKeySynonyms) {
    if (!known(synonym.meant)) continue;
    if (synonym.written == key.text()) return synonym.meant;
    spellings.push_back(synonym.written);
  }
  key.fail(fmt::format("unknown key {}; {}", quote(key.text()), suggestion(key.text(), keys, spellings)));
}

/// The text of a number, or of a string that may hold one.
std::string_view numeral(const Node& node) {
  if (!node.is(Type::number) && !node.is(Type::string)) return "";
  const std::string_view text = trimmed(node.text());
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// `torch.float32` and `std::int8_t` as `float32` and `int8`.
std::string bare_dtype_name(std::string_view name) {
  for (const std::string_view prefix : {"np.", "numpy.", "torch.", "cp.", "cupy.", "jnp.", "std::"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (name.ends_with("_t")) name.remove_suffix(2);
  return std::string(name);
}

}  // namespace

std::vector<Node> read_keys(const Node& object) {
  if (!object.is(Type::object)) object.fail_expecting("an object");
  return object.children();
}

std::vector<Node> sorted_keys(const std::optional<Node>& object) {
  std::vector<Node> keys = object ? read_keys(*object) : std::vector<Node>();
  std::ranges::sort(keys, {}, &Node::text);
  return keys;
}

std::optional<Node> peek(const Node& object, std::string_view key) {
  for (const Node& written : read_keys(object)) {
    if (written.text() == key && !written.value().is(Type::null)) return written.value();
  }
  return std::nullopt;
}

Fields::Fields(const Node& object, const Words& keys) : object_(object) {
  for (const Node& key : read_keys(object)) {
    const std::string_view meant = resolve(key, keys);
    if (key.value().is(Type::null)) continue;
    if (find(meant)) key.fail(fmt::format("{} is given twice, under two names; keep only one", quote(meant)));
    members_.emplace_back(meant, key.value());
  }
}

std::optional<Node> Fields::find(std::string_view key) const {
  for (const auto& [name, value] : members_) {
    if (name == key) return value;
  }
  return std::nullopt;
}

Node Fields::at(std::string_view key) const {
  if (const auto value = find(key)) return *value;
  object_.fail(fmt::format("missing key {}", quote(key)));
}

bool read_boolean(const Node& node) {
  if (!node.is(Type::boolean)) node.fail_expecting("true or false");
  return node.text() == "true";
}

std::string_view read_string(const Node& node) {
  if (!node.is(Type::string)) node.fail_expecting("a string");
  return node.text();
}

std::string_view read_identifier(const Node& node) {
  const std::string_view name = read_string(node);
  if (!is_identifier(name))
    node.fail_expecting("a C identifier (letters, digits and _, with no digit first)");
  if (name.size() > kMaxNameLength)
    node.fail(fmt::format("the name is longer than the limit of {} characters", kMaxNameLength));
  return name;
}

std::vector<Node> read_list(const Node& node) {
  if (node.is(Type::number) || node.is(Type::string)) return {node};
  if (!node.is(Type::list)) node.fail_expecting("a list");
  return node.children();
}

std::optional<__int128_t> whole_number(const Node& node) {
  // Digit by digit, since a double would round those above 2^53 and take 1.00000000000000001 for whole.
  constexpr __int128_t kHuge = __int128_t{1} << 65;
  std::string_view text = numeral(node);
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  std::optional<int16_t> exponent = 0;
  if (const size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    exponent = parse_number<int16_t>(text.substr(text.substr(e + 1).starts_with('+') ? e + 2 : e + 1));
    text = text.substr(0, e);
  }
  std::string digits(text);
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (!exponent || digits.empty() || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
  const auto whole_digits =
      static_cast<size_t>(std::max<int64_t>(static_cast<int64_t>(point) + *exponent, 0));
  if (digits.find_first_not_of('0', whole_digits) != std::string::npos) return std::nullopt;
  digits.resize(std::min(whole_digits, digits.size() + 20), '0');
  __int128_t value = 0;
  for (const char digit : digits) value = std::min(value * 10 + (digit - '0'), kHuge);
  return negative ? -value : value;
}

int64_t read_integer(const Node& node, Bounds bounds) {
  const auto value = whole_number(node);
  if (!value) node.fail_expecting("an integer");
  // In "1.000" the point may group thousands.
  if (const std::string_view text = numeral(node);
      node.is(Type::string) && text.ends_with(".000") && *value != 0) {
    node.fail(fmt::format("{} is ambiguous; write the integer without a point", quote(text)));
  }
  if (*value < bounds.least) node.fail_expecting(fmt::format("at least {}", bounds.least));
  if (*value > bounds.most) node.fail_expecting(fmt::format("at most {}", bounds.most));
  return static_cast<int64_t>(*value);
}

double read_real(const Node& node) {
  const auto value = parse_number<double>(numeral(node));
  if (!value) node.fail_expecting("a number that float64 can hold");
  return *value;
}

int read_choice(const Node& node, std::string_view what, const Words& choices) {
  const auto found = std::ranges::find(choices, lower_case(trimmed(read_string(node))));
  if (found == choices.end()) {
    node.fail(fmt::format("unknown {} {}; {}", what, quote(node.text()), suggestion(node.text(), choices)));
  }
  return static_cast<int>(found - choices.begin());
}

DType read_dtype(const Node& node) {
  const std::string written = bare_dtype_name(lower_case(trimmed(read_string(node))));
  if (const auto* vague = std::ranges::find(kAmbiguousDTypes, written, &Synonym::written);
      vague != std::end(kAmbiguousDTypes)) {
    node.fail(fmt::format("the dtype {} is ambiguous; write {}", quote(node.text()), vague->meant));
  }
  Words names;
  for (const DTypeInfo& info : kDTypes) {
    const auto* synonyms = std::ranges::find(kDTypeSynonyms, info.name, &Synonym::meant);
    if (written == info.name || has_word(synonyms->written, written)) return info.dtype;
    names.push_back(info.name);
  }
  node.fail(fmt::format("unknown dtype {}; {}", quote(node.text()), suggestion(written, names)));
}

DType read_dtype(const Node& node, std::initializer_list<DType> allowed) {
  const DType dtype = read_dtype(node);
  if (std::ranges::find(allowed, dtype) != allowed.end()) return dtype;
  Words names;
  for (const DType choice : allowed) names.push_back(name_of(choice));
  node.fail_expecting(listed(names));
}

}  // namespace heddle::spec
