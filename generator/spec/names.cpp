#include "generator/spec/names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/limits.hpp"

namespace heddle::spec {
namespace {

constexpr std::string_view kSizeRole = "a size";

bool is_reserved(std::string_view name) {
  return name == "x" || name == "pi" || name == "input" || name == "output" || is_numbered(name, 'i') ||
         is_numbered(name, 'n');
}

}  // namespace

void Names::declare(const Node& node, std::string_view role) {
  const std::string_view name = read_identifier(node);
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

Size Names::read_size(const Node& node, Bounds bounds) {
  if (whole_number(node)) return read_integer(node, bounds);
  if (!node.is(Node::Type::string) || !is_identifier(node.text()))
    node.fail_expecting("an integer or a name");
  declare(node, kSizeRole);
  const std::string name(node.text());
  const auto given = given_.find(name);
  if (given == given_.end()) return Size::named(*open_.insert(name).first);
  const int64_t value = given->second;
  if (value < bounds.least || value > bounds.most) {
    node.fail(fmt::format("{} is set to {}, but must be at {} {} here", name, value,
                          value < bounds.least ? "least" : "most",
                          std::clamp(value, bounds.least, bounds.most)));
  }
  fixed_.insert(*given);
  return value;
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
