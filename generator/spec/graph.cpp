#include "generator/spec/graph.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace heddle::spec {

std::vector<std::vector<ValueId>> readers_of(const Pipeline& pipeline) {
  std::vector<std::vector<ValueId>> readers(pipeline.value_count());
  for (ValueId value = pipeline.array_count(); value < pipeline.value_count(); ++value) {
    for (const ValueId argument : pipeline.op_of(value).arguments) readers[argument].push_back(value);
  }
  return readers;
}

std::vector<bool> needed_values(const Pipeline& pipeline) {
  std::vector<bool> needed(pipeline.value_count());
  for (const Output& output : pipeline.outputs) needed[output.value] = true;
  for (ValueId value = pipeline.value_count(); !pipeline.is_array(--value);) {
    if (!needed[value]) continue;
    for (const ValueId argument : pipeline.op_of(value).arguments) needed[argument] = true;
  }
  return needed;
}

std::vector<int> readings_of(const Op& op) {
  const auto* map = std::get_if<Map>(&op.action);
  std::vector<int> readings(op.arguments.size(), map != nullptr ? 0 : 1);
  if (map == nullptr) return readings;
  for (const Expression& expression : map->expressions) {
    std::set<size_t> read;
    fold<int>(expression, [&](const Expression& node, const std::vector<int>& /*below*/) {
      if (const std::optional<size_t> position = argument_of(node)) read.insert(*position);
      return 0;
    });
    for (const size_t position : read) ++readings[position];
  }
  return readings;
}

std::vector<bool> read_values(const Pipeline& pipeline) {
  std::vector<bool> read(pipeline.value_count());
  for (const Output& output : pipeline.outputs) read[output.value] = true;
  for (ValueId value = pipeline.value_count(); !pipeline.is_array(--value);) {
    if (!read[value]) continue;
    const Op& op = pipeline.op_of(value);
    const std::vector<int> readings = readings_of(op);
    for (size_t position = 0; position < readings.size(); ++position) {
      if (readings[position] > 0) read[op.arguments[position]] = true;
    }
  }
  return read;
}

void drop_unneeded_ops(Pipeline& pipeline) {
  const std::vector<bool> needed = needed_values(pipeline);
  std::vector<ValueId> renumbered(pipeline.array_count());
  std::iota(renumbered.begin(), renumbered.end(), kInput);
  std::vector<Op> all;
  all.swap(pipeline.ops);
  for (Op& op : all) {
    const bool stays = needed[renumbered.size()];
    renumbered.push_back(pipeline.value_count());
    if (!stays) continue;
    for (ValueId& argument : op.arguments) argument = renumbered[argument];
    pipeline.ops.push_back(std::move(op));
  }
  for (Output& output : pipeline.outputs) output.value = renumbered[output.value];
}

const Output* overwriter_of(const Pipeline& pipeline, ValueId array) {
  const auto overwrites = [&](const Output& output) { return output.overwrites == array; };
  const auto found = std::ranges::find_if(pipeline.outputs, overwrites);
  return found == pipeline.outputs.end() ? nullptr : &*found;
}

bool repeats_its_bits(const Pipeline& pipeline) {
  return std::ranges::none_of(pipeline.ops, [](const Op& op) {
    const auto* sum = std::get_if<OverlapAdd>(&op.action);
    return sum != nullptr && !sum->hop && !is_integer(op.dtype);
  });
}

bool is_chain(const Pipeline& pipeline) {
  const auto is_operand = [&](ValueId value) { return value != kInput && pipeline.is_array(value); };
  ValueId last = kInput;
  for (ValueId value = pipeline.array_count(); value < pipeline.value_count(); last = value++) {
    const std::vector<ValueId>& arguments = pipeline.op_of(value).arguments;
    if (arguments.front() != last || !std::all_of(arguments.begin() + 1, arguments.end(), is_operand))
      return false;
  }
  return pipeline.outputs.size() == 1 && pipeline.outputs.front().value == last;
}

}  // namespace heddle::spec
