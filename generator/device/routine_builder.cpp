#include "generator/device/routine_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/builders/dead_slots.hpp"

namespace heddle::device {

using ir::Op;

RoutineBuilder::RoutineBuilder(int threads, std::vector<OwnArray> arrays, TablePool& tables)
    : kernel_({threads}, tables), arrays_(std::move(arrays)) {
  for (int k = 0; k < std::ssize(arrays_); ++k) {
    pointers_.push_back(kernel_.pointer(
        {BufferArgument::Role::workspace, k},
        {.name = arrays_[k].name, .unit_bytes = bytes_of(arrays_[k].dtype), .written = true}));
  }
}

ir::Instruction RoutineBuilder::access(Op op, size_t array, size_t slot) {
  return {.op = op,
          .type = op == Op::load ? register_type(arrays_[array].dtype) : ir::Type::none,
          .operands = {pointers_[array].id(), kernel_.ir().boolean(true).id()},
          .immediate = static_cast<int64_t>(slot),
          .bytes = bytes_of(arrays_[array].dtype)};
}

std::vector<Element> RoutineBuilder::read(const std::vector<Site>& sites) {
  kernel_.record({.kind = Stage::Kind::load, .taken = sites});
  std::vector<Element> values;
  for (size_t slot = 0; slot < sites.size(); ++slot) {
    const ir::Value loaded = kernel_.ir().add(access(Op::load, 0, slot));
    const auto part = [&](int lane) { return kernel_.ir().add(Op::lane, loaded.type(), {loaded}, lane); };
    values.push_back({part(0), is_complex(arrays_.front().dtype) ? part(1) : ir::Value()});
  }
  return values;
}

void RoutineBuilder::write(const std::vector<Site>& sites, const std::vector<Element>& values) {
  kernel_.record({.kind = Stage::Kind::store, .given = sites});
  for (size_t slot = 0; slot < values.size(); ++slot) {
    const Element value = zero_outside(kernel_, sites[slot].live, values[slot]);
    ir::Instruction store = access(Op::store, arrays_.size() - 1, slot);
    store.operands.push_back(value.re.id());
    if (is_complex(arrays_.back().dtype)) store.operands.push_back(value.im.id());
    kernel_.ir().add(std::move(store));
  }
}

Routine RoutineBuilder::finish(std::string name, std::vector<std::string> parameters) {
  Routine routine = to_routine(kernel_.finish(1), std::move(name), std::move(parameters));
  for (const OwnArray& array : arrays_) routine.array_items.push_back(array.items);
  return routine;
}

Routine to_routine(BuiltKernel built, std::string name, std::vector<std::string> parameters) {
  Routine routine{.function = std::move(built.function),
                  .parameters = std::move(parameters),
                  .stages = std::move(built.stages)};
  routine.function.name = std::move(name);
  for (size_t k = 0; k < built.launch.arguments.size(); ++k) {
    const auto* buffer = std::get_if<BufferArgument>(&built.launch.arguments[k]);
    if (buffer && buffer->role == BufferArgument::Role::table) routine.tables[k] = buffer->index;
  }
  return routine;
}

int shared_bytes_of(const std::vector<Routine>& routines) {
  int bytes = 16;
  for (const Routine& routine : routines) bytes = std::max(bytes, routine.function.shared_bytes);
  return bytes;
}

std::string shared_memory_contract(const std::string& name, int bytes) {
  return fmt::format(
      "Shared memory: {}_shared_bytes = {} at `shared`, aligned to 16. Barriers: a call may contain "
      "__syncthreads(), but neither starts nor ends with one, so synchronise between any two uses of that "
      "memory.",
      name, bytes);
}

}  // namespace heddle::device
