#include "generator/spec/op_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/limits.hpp"

namespace heddle::spec {

std::vector<int> OpReader::read_axes(const Node& node) const {
  std::vector<int> found;
  for (const Node& element : read_list(node)) {
    const int64_t written = read_integer(element);
    if (written < -rank() || written >= rank()) {
      element.fail(fmt::format("axis {} is out of range for the shape {}, of rank {}", written,
                               to_string(shape), rank()));
    }
    const auto index = static_cast<int>(floor_mod(written, rank()));
    if (std::ranges::find(found, index) != found.end())
      element.fail(fmt::format("axis {} is repeated", index));
    found.push_back(index);
  }
  return found;
}

ValueId OpReader::add_argument(std::string_view key, const Node& value_name) {
  argument_key = key;
  return arguments.emplace_back(names.read_value(value_name));
}

std::vector<int> OpReader::axes() {
  const Node node = fields.at("axes");
  std::vector<int> found = read_axes(node);
  if (found.empty()) node.fail(fmt::format("the list of axes is empty; {} needs at least one", name));
  canonical.add("axes", found);
  return found;
}

int OpReader::axis() {
  const Node node = fields.at("axis");
  const std::vector<int> found = read_axes(node);
  if (found.size() != 1) node.fail(fmt::format("{0} acts on one axis; write one {0} for each", name));
  canonical.add("axis", found[0]);
  return found[0];
}

std::optional<Size> OpReader::size(std::string_view key, Bounds bounds) {
  if (!fields.find(key)) return std::nullopt;
  Size value = names.read_size(fields.at(key), bounds);
  canonical.add(key, value);
  return value;
}

std::optional<int64_t> OpReader::integer(std::string_view key, Bounds bounds) {
  if (!fields.find(key)) return std::nullopt;
  return required_integer(key, bounds);
}

int64_t OpReader::required_integer(std::string_view key, Bounds bounds) {
  const int64_t value = names.read_constant(fields.at(key), bounds);
  canonical.add(key, value);
  return value;
}

std::vector<Node> OpReader::entries(std::string_view key, size_t count) const {
  const Node node = fields.at(key);
  std::vector<Node> elements = node.is(Node::Type::list) ? node.children() : std::vector(count, node);
  if (elements.size() != count) {
    node.fail(fmt::format("expected one number, or a list of one for each axis ({}), found a list of {}",
                          count, elements.size()));
  }
  return elements;
}

std::vector<int64_t> OpReader::per_axis(std::string_view key, size_t count, Bounds bounds) {
  std::vector<int64_t> values;
  values.reserve(count);
  for (const Node& element : entries(key, count)) values.push_back(names.read_constant(element, bounds));
  return values;
}

std::vector<Node> OpReader::list(std::string_view key) const {
  const Node node = fields.at(key);
  std::vector<Node> elements = read_list(node);
  if (elements.empty()) node.fail(fmt::format("the list is empty; {} needs at least one entry", name));
  if (elements.size() > kMaxListLength)
    node.fail(fmt::format("{} entries are above the limit of {} entries", elements.size(), kMaxListLength));
  return elements;
}

int64_t OpReader::constant_extent(int axis) const {
  const Size& extent = shape[axis];
  if (!extent.is_constant()) {
    fail_unfixed(fields.node(), fmt::format("{} needs the extent of axis {}", name, axis), extent);
  }
  return extent.constant();
}

}  // namespace heddle::spec
