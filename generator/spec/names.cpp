#include "generator/spec/names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/limits.hpp"
#include "generator/spec/size_parser.hpp"

namespace heddle::spec {
namespace {

constexpr std::string_view kSizeRole = "a size";

bool is_reserved(std::string_view name) {
  return name == "x" || name == "pi" || name == "input" || name == "output" || is_numbered(name, 'i') ||
         is_numbered(name, 'n');
}

}  // namespace

void Names::declare(const Node& node, std::string_view role) { claim(node, read_identifier(node), role); }

void Names::claim(const Node& node, std::string_view name, std::string_view role) {
  if (name.size() > kMaxNameLength)
    node.fail(fmt::format("a name is above the limit of {} characters", kMaxNameLength));
  if (is_reserved(name)) {
    node.fail(
        fmt::format("{} cannot name {}: x, pi, input, output, and i or n followed by digits are reserved",
                    quote(name), role));
  }
  const std::string_view taken_by = roles_.emplace(name, role).first->second;
  if (taken_by != role)
    node.fail(fmt::format("{} cannot name {}: it already names {}", quote(name), role, taken_by));
}

bool Names::is_size(std::string_view name) const {
  const auto found = roles_.find(name);
  return found != roles_.end() && found->second == kSizeRole;
}

Size Names::size_named(const Node& node, std::string_view name) {
  claim(node, name, kSizeRole);
  const auto given = given_.find(name);
  if (given == given_.end()) return Size::named(std::string(name));
  fixed_.insert(*given);
  return given->second;
}

Size Names::read_size(const Node& node, Bounds bounds) {
  if (whole_number(node)) return read_integer(node, bounds);
  if (!node.is(Node::Type::string)) node.fail_expecting("an integer or a name");
  const bool is_name = is_identifier(node.text());
  Size size = is_name ? size_named(node, read_identifier(node))
                      : parse_size(node, [&](std::string_view name) { return size_named(node, name); });
  if (size.is_constant()) {
    const int64_t value = size.constant();
    if (value >= bounds.least && value <= bounds.most) return size;
    node.fail(fmt::format("{} is {}{}, but must be at {} {} here", is_name ? node.text() : quote(node.text()),
                          is_name ? "set to " : "", value, value < bounds.least ? "least" : "most",
                          std::clamp(value, bounds.least, bounds.most)));
  }
  open_.merge(size.names());
  require_divisors(node, size);
  // Any expression is worked out early, in case it overflows.
  if (bounds.least >= 0 || !is_name) {
    require(node, size, bounds.least >= 0 ? bounds.least : INT64_MIN,
            fmt::format("the size {} is {}", size.spelling(), bounds.least == 0 ? "negative" : "too small"));
  }
  return size;
}

void Names::require_divisors(const Node& node, const Size& size) {
  for (const Size::Term& term : size.terms()) {
    for (const Size::Factor& factor : term.factors) {
      for (const Size& argument : factor.arguments) require_divisors(node, argument);
      if (factor.function != Size::Function::floor_div || factor.arguments[1].is_constant()) continue;
      require(node, max(factor.arguments[1], -factor.arguments[1]), 1,
              fmt::format("the size {} divides by 0", Size(Size::Term{1, {factor}}).spelling()));
    }
  }
}

void Names::require(const Node& node, const Size& size, int64_t least, std::string_view complaint) {
  if (!size.is_constant()) {
    conditions_.push_back({size, least, fmt::format("{}: {}", node.place(), complaint)});
  } else if (size.constant() < least) {
    node.fail(complaint);
  }
}

int64_t Names::read_constant(const Node& node, Bounds bounds) {
  const Size size = read_size(node, bounds);
  if (!size.is_constant()) fail_unfixed(node, "this must be a constant integer", size);
  return size.constant();
}

void Names::define_operand(const Node& node, ValueId value) {
  declare(node, "an operand");
  values_.emplace(node.text(), value);
}

void Names::define_result(const Node& node, ValueId value) {
  declare(node, "a value");
  if (!values_.emplace(node.text(), value).second) {
    node.fail(fmt::format("{} is already defined, at {}; each value needs a name of its own",
                          quote(node.text()), foreseen_.find(node.text())->second.place()));
  }
  if (++result_count_ > kMaxNamedValues)
    node.fail(fmt::format("the ops name more than the limit of {} values", kMaxNamedValues));
}

void Names::foresee(const Node& node) { foreseen_.emplace(node.text(), node); }

std::optional<ValueId> Names::find_value(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

ValueId Names::read_value(const Node& node) const {
  const std::string_view name = read_string(node);
  if (const auto value = find_value(name)) return *value;
  if (const auto role = roles_.find(name); role != roles_.end())
    node.fail(fmt::format("{} names {}, and not the input, an operand or an op's result", quote(name),
                          role->second));
  std::string advice = later_definition(name);
  if (advice.empty()) advice = suggestion(name, values());
  if (!advice.ends_with('?') && result_count_ == 0 && foreseen_.empty())
    advice += R"(; an op's "as" names its result)";
  node.fail(fmt::format("unknown value {}; {}", quote(name), advice));
}

Words Names::values() const {
  Words names;
  for (const auto& value : values_) names.push_back(value.first);
  return names;
}

std::string Names::later_definition(std::string_view name) const {
  const auto found = foreseen_.find(name);
  if (found == foreseen_.end()) return "";
  return fmt::format("it is defined later, at {}, and an op reads only what comes before it",
                     found->second.place());
}

}  // namespace heddle::spec
